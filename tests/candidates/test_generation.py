import numpy as np
import pandas as pd
import pytest

from casmi_eval.assessment.reach import is_one_edit_away
from casmi_eval.candidates.generation.edit_book import EditBook
from casmi_eval.candidates.generation.edit_table import BUILT_IN, read_edits
from casmi_eval.candidates.generation.editing import apply_edits
from casmi_eval.candidates.generation.mining import write_book
from casmi_eval.candidates.generation.routes import MOVE, ONE_EDIT, TWO_EDITS, Editor
from casmi_eval.candidates.generation.seeds import Seeds
from casmi_eval.chem.canonical import parent_smiles
from casmi_eval.chem.describe import describe_batch, formulas_and_masses
from casmi_eval.chem.graphs.reading import read_graphs
from casmi_eval.chem.graphs.spelling import smiles_of
from casmi_eval.support.errors import InputError

CORES = ["c1ccccc1CC(=O)NCC", "c1ccccc1CCOCCN", "c1ccccc1CC1CCCCC1O", "c1ccccc1CCOCCCC"]
# Each core is known bare, with a nitrile and with a hydroxyl, always on its ring.
KNOWN = [parent_smiles(group + core) for core in CORES for group in ("", "N#C", "O")]


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    folder = tmp_path_factory.mktemp("edits")
    write_book(folder, pd.DataFrame({"smiles": KNOWN, "skeleton": 0}), list(read_edits(BUILT_IN)), 1)
    return EditBook(folder)


def spelt(graphs):
    return [parent_smiles(text) for text in smiles_of(graphs, np.arange(len(graphs.atom_starts) - 1))]


def products(book, smiles, name, most=100):
    number = [edit.name for edit in book.edits].index(name)
    made = apply_edits(read_graphs([parent_smiles(smiles)]), np.array([0]), np.array([number]), book.compiled, most)
    return dict(zip(spelt(made.graphs), made.log_rate, strict=True))


@pytest.mark.parametrize(
    ("seed", "name", "expected"),
    [
        ("Cc1ccccc1", "add hydroxyl", ["OCc1ccccc1", "Cc1ccccc1O", "Cc1cccc(O)c1", "Cc1ccc(O)cc1"]),
        ("COc1ccc(NC)cc1", "remove methyl", ["Oc1ccc(NC)cc1", "COc1ccc(N)cc1"]),
        ("Oc1ccccc1", "add sulfate", ["OS(=O)(=O)Oc1ccccc1"]),
        ("OCC1OC(Oc2ccccc2)C(O)C(O)C1O", "remove hexosyl", ["Oc1ccccc1"]),
        ("Cn1ccnc1", "remove methyl", ["c1c[nH]cn1"]),
        ("C=CC(=O)c1ccccc1", "saturate", ["CCC(=O)c1ccccc1", "C=CC(O)c1ccccc1"]),
        ("CC(O)C=C", "desaturate", ["C=C(O)C=C", "CC(=O)C=C"]),
        ("C[N+](C)(C)CCCl", "remove methyl", []),
    ],
)
def test_an_edit_is_made_at_every_site(book, seed, name, expected):
    assert set(products(book, seed, name)) == set(map(parent_smiles, expected))


def test_an_edit_is_mined_with_its_sites_and_its_frequency_in_context(book):
    on_the_ring = {parent_smiles(f"CCc1{ring}1") for ring in ("c(C#N)cccc", "cc(C#N)ccc", "ccc(C#N)cc")}
    assert set(products(book, "CCc1ccccc1", "add *C#N")) == on_the_ring
    log_rates = products(book, "CCCc1ccccc1", "add hydroxyl")
    assert max(log_rates, key=log_rates.get) == parent_smiles("CCCc1ccccc1O")


def made_for(book, seeds, answer, way):
    graphs = read_graphs([parent_smiles(text) for text in seeds])
    known = Seeds(np.array(seeds, object), graphs, formulas_and_masses(graphs)[1], np.ones(len(seeds)))
    mass_da, editor, rows = describe_batch([answer])[0].mass_da, Editor(book), np.arange(len(seeds))
    window = mass_da - 0.001, mass_da + 0.001
    made = editor.joins(known, rows, *window, 500) if way is None else editor.edited(way, known, rows, *window, 500)
    assert formulas_and_masses(made.graphs)[1] == pytest.approx(mass_da[0], abs=0.001)
    return [
        editor.name(made, row, known)
        for row, smiles in enumerate(spelt(made.graphs))
        if smiles == parent_smiles(answer)
    ]


@pytest.mark.parametrize(
    ("seeds", "answer", "way", "name"),
    [
        (["Oc1ccccc1C=O"], "COc1ccccc1C=O", ONE_EDIT, "add methyl"),
        (["Oc1ccccc1C=O"], "Oc1cccc(C=O)c1", MOVE, "move hydroxyl"),
        (["CC=CCCCO"], "CCC=CCCO", MOVE, "move a double bond"),
        (["c1ccccc1CN"], "Oc1ccccc1CNC", TWO_EDITS, "add methyl, add hydroxyl"),
        (
            ["Clc1ccccc1C(=O)NCCCC", "CCCC(=O)NCc1cccs1"],
            "Clc1ccccc1C(=O)NCc1cccs1",
            None,
            "join a part of CCCC(=O)NCc1cccs1",
        ),
    ],
)
def test_each_way_reaches_its_product_and_only_its_mass(book, seeds, answer, way, name):
    assert name in made_for(book, seeds, answer, way)


def test_a_large_glycoside_gives_no_more_than_the_limit(book):
    assert len(products(book, "O" + "C1C(O)C(O)C(OC1CO)O" * 8 + "c1ccccc1", "add methyl", most=7)) == 7


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("x,*[H],CO,C", "line 2: 'CO' is no group"),
        ("x,*[H],*=O,C", "is no group"),
        ("x,*[H],*[Si](C)(C)C,O", "is no group"),
        ("x,*O,O*,C", "the same group"),
        ("x,*[H],*O,carbon", "'carbon' is no site"),
    ],
)
def test_a_faulty_row_of_a_table_is_named(tmp_path, row, message):
    (tmp_path / "edits.csv").write_text(f"name,from,to,sites\n{row}\n")
    with pytest.raises(InputError, match=message):
        list(read_edits(tmp_path / "edits.csv"))


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ("c1ccccc1C=CC(=O)O", True),
        ("Clc1ccccc1C=CC(=O)O", True),
        ("Oc1ccccc1CCC(=O)O", True),
        ("Oc1ccc(cc1)C=CC(=O)O", True),
        ("c1ccncc1CCC(=O)N", False),
    ],
)
def test_what_is_one_edit_away(other, expected):
    assert is_one_edit_away(parent_smiles("Oc1ccccc1C=CC(=O)O"), np.array([parent_smiles(other)])) is expected
