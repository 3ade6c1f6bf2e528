import gzip
import json
from pathlib import Path

import pandas as pd
import pytest
from runs import molecules, record

from casmi_eval.chem.identity.keys import structure_key
from casmi_eval.cli.main import main
from casmi_eval.engine.local import make
from casmi_eval.plan.config_files import read_config
from casmi_eval.plan.plan import Plan

ORTHO, META, PARA = "O=C(O)c1ccccc1O", "O=C(O)c1cccc(O)c1", "O=C(O)c1ccc(O)cc1"
LISTS = {ORTHO: [ORTHO, META, PARA], "CCCO": ["CCCO", "CC(C)O", "CCOC"], "CCN": ["CCN", "CNC"]}
TABLE = pd.DataFrame(
    {
        "identifier": ["G1", "G2", "G3", "007", "G5"],
        "mzs": "31.018,43.054",
        "intensities": "0.25,1.0",
        "smiles": ["CCCO", "CCCO", "CCN", ORTHO, ORTHO],
        "formula": ["C3H8O", "C3H8O", "C2H7N", "C7H6O3", "C7H6O3"],
        "precursor_mz": [61.0648, 61.0648, 46.0651, 139.039, 139.039],
        "adduct": "[M+H]+",
        "instrument_type": "Orbitrap",
        "collision_energy": [30, None, 30, 20, 40],
        "fold": ["train", "train", "val", "test", "test"],
    }
)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def imported(table=TABLE, lists=LISTS, out="out", *options):
    table.to_csv("gym.tsv", sep="\t", index=False)
    Path("lists.json").write_text(lists if isinstance(lists, str) else json.dumps(lists), encoding="utf-8")
    return main(["import-benchmark", "gym.tsv", "--candidates", "lists.json", "--out", out, *options])


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.suffix != ".yaml"}


def changed(row, **cells):
    table = TABLE.copy()
    table.loc[row, list(cells)] = list(cells.values())
    return table


def test_the_folds_become_a_contest_whose_queries_tell_nothing():
    assert imported() == 0
    assert pd.read_parquet("out/train.parquet")["normalized_smiles"].tolist() == ["CCCO", "CCCO"]
    queries = pd.read_parquet("out/test.parquet")
    assert queries["molecule_id"].tolist() == ["007", "G5"] and queries["ms2_mzs"][0].tolist() == [31.018, 43.054]
    assert not any(word in queries.to_csv() for word in (ORTHO, "C7H6O3"))
    assert Path("out/solution.csv").read_text() == f"molecule_id,smiles\n007,{ORTHO}\nG5,{ORTHO}\n"
    lists = pd.read_parquet("out/candidates.parquet").groupby("molecule_id")["smiles"].agg(set)
    assert lists.to_dict() == {"007": {ORTHO, META, PARA}, "G5": {ORTHO, META, PARA}}
    assert set(pd.read_parquet("out/structures.parquet")["smiles"]) == set(LISTS["CCCO"])
    assert record(Path("out"), "import")["n_other_fold"] == 1
    plan = Plan(read_config([Path("out/casmi-eval.yaml")]))
    assert plan.config.identity == "inchikey14" and plan.prepared.has_answers


def test_the_order_of_lists_and_keys_and_a_repeated_answer_change_nothing():
    assert imported() == 0
    assert imported(TABLE, {key: [*reversed(LISTS[key]), key] for key in reversed(LISTS)}, "other") == 0
    assert contents("out") == contents("other")


def test_a_key_finds_its_list_in_any_spelling_and_never_joins_it():
    assert imported(TABLE, "\ufeff" + json.dumps({"c1cccc(O)c1C(O)=O": [META, PARA]})) == 0
    assert set(pd.read_parquet("out/candidates.parquet")["smiles"]) == {META, PARA}


@pytest.mark.parametrize(
    "answer",
    ["C1=CC=C(C(=C1)C(=O)O)O", "[H]OC(=O)c1ccccc1[OH:7] salicylic acid", "[O-]C(=O)c1ccccc1[OH2+]"],
)
def test_no_file_shows_how_a_structure_was_spelt(answer):
    assert imported() == 0
    table = TABLE.replace({"smiles": {ORTHO: answer, "CCCO": "OCCC"}})
    lists = {answer: [answer, META, "Oc1ccc(cc1)C(O)=O", PARA], "C(O)CC": ["OCCC", "C(C)(C)O", "COCC", "CCOC"]}
    assert imported(table, lists, "other") == 0
    assert contents("out") == contents("other")


def test_respelling_keeps_an_ion_whose_key_a_proton_would_change():
    assert imported(TABLE.replace({"smiles": {ORTHO: "CC1=NN=N[N-]1"}}), {"CC1=NN=N[N-]1": ["CC1=NN=N[N-]1"]}) == 0
    [answer] = set(pd.read_csv("out/solution.csv")["smiles"])
    assert structure_key(answer, "inchikey14") == structure_key("CC1=NN=N[N-]1", "inchikey14")


def test_stereochemistry_does_not_mark_the_answer_and_an_unparseable_candidate_is_listed():
    answer = "C/C=C/[C@@H](C)O"
    assert imported(TABLE.replace({"smiles": {ORTHO: answer}}), {answer: [answer, "CC=CCCO", "C1CC"]}) == 0
    assert set(pd.read_parquet("out/candidates.parquet")["smiles"]) == {"CC=CC(C)O", "CC=CCCO"}
    assert set(pd.read_csv("out/solution.csv")["smiles"]) == {"CC=CC(C)O"}
    assert pd.read_csv("out/skipped.csv")["detail"].tolist() == ["'C1CC'"]


@pytest.mark.parametrize(
    ("limit", "message"),
    [("MAX_CANDIDATES_PER_MOLECULE", "more than 9 candidates"), ("MAX_LINE_BYTES", "the entry is longer")],
)
def test_an_outsize_list_is_refused_before_its_end(capsys, monkeypatch, limit, message):
    monkeypatch.setattr(f"casmi_eval.support.limits.{limit}", 9)
    assert imported(TABLE, '{"C": [' + '"C", ' * 5 + f'"{"C" * 2**21}", ' + '"C", ' * 20) == 2
    assert message in capsys.readouterr().err


def test_a_packed_mgf_gives_the_same():
    assert imported() == 0
    with gzip.open("gym.mgf.gz", "wt") as file:
        for _, row in TABLE.drop(columns=["mzs", "intensities"]).iterrows():
            fields = "".join(f"{key.upper()}={value}\n" for key, value in row.dropna().items())
            file.write(f"BEGIN IONS\n{fields}31.018 0.25\n43.054 1.0\nEND IONS\n")
    assert main(["import-benchmark", "gym.mgf.gz", "--candidates", "lists.json", "--out", "mgf"]) == 0
    assert contents("out") == contents("mgf")


def test_the_validation_fold_can_be_the_queries():
    assert imported(TABLE, LISTS, "out", "--fold", "val") == 0
    assert pd.read_csv("out/solution.csv")["molecule_id"].tolist() == ["G3"]


@pytest.mark.parametrize("cells", [{"mzs": "31.018,abc"}, {"smiles": "CCCCN"}])
def test_a_query_that_cannot_be_searched_still_counts(capsys, cells):
    assert imported(changed(4, **cells)) == 0
    assert "each scores 0" in capsys.readouterr().err and len(pd.read_csv("out/solution.csv")) == 2
    assert pd.read_csv("out/skipped.csv")[["place", "molecule_id"]].to_numpy().tolist() == [["line 6", "G5"]]


@pytest.mark.parametrize(
    ("table", "lists", "message"),
    [
        (changed(2, fold="tset"), LISTS, "gym.tsv, line 4: the fold is 'tset'"),
        (TABLE.drop(columns="fold"), LISTS, "gym.tsv, line 2: there is no fold"),
        (changed(4, identifier="G1"), LISTS, "line 6: the identifier 'G1' is repeated from line 2"),
        (changed(3, smiles="C1CC"), LISTS, "line 5: the query's smiles, 'C1CC', is no structure"),
        (TABLE[:3], LISTS, "no readable spectrum of the fold test"),
        (TABLE, json.dumps(LISTS)[:-9], "lists.json is cut off or is not valid JSON, after 2 entries"),
        (TABLE, '{"C": ["C"], "C": []}', "lists.json, entry 2, 'C': the key is repeated"),
        (TABLE, {"C": ["C", None]}, "entry 1, 'C': candidate 2 is 'None'"),
        (TABLE, [LISTS], "does not start as a JSON object"),
        (TABLE, {"C": ["C"]}, "a list for none of the queries"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(capsys, table, lists, message):
    assert imported(table, lists) == 2
    assert message in capsys.readouterr().err and not Path("out").exists()


def test_nothing_is_replaced(capsys):
    Path("solution.csv").write_text("mine")
    assert imported(out=".") == 2
    assert "already there" in capsys.readouterr().err and Path("solution.csv").read_text() == "mine"


@pytest.mark.parametrize("has_hashes", [True, False])
def test_an_import_replaces_its_own_files_unless_they_were_edited(has_hashes):
    assert imported() == 0
    Path("out/notes.txt").write_text("mine")
    first = contents("out")
    for edited in (None, "casmi-eval.yaml"):
        if not has_hashes:
            counts = json.loads(Path("out/import.json").read_text())
            Path("out/import.json").write_text(json.dumps({key: counts[key] for key in counts if key != "sha256"}))
        if edited:
            Path("out", edited).write_text(Path("out", edited).read_text() + "k: 5\n")
        assert imported() == (2 if edited else 0)
    assert imported(TABLE, LISTS, "out", "--force") == 0
    assert contents("out") == first
    assert main(["import-benchmark", "out/train.parquet", "--out", "out", "--force"]) == 2
    assert main(["import-benchmark", "gym.tsv", "--out", "out"]) == 0
    assert set(first) - set(contents("out")) == {"candidates.parquet", "structures.parquet"}


@pytest.mark.slow
def test_its_config_runs(example_tables):
    library = example_tables.library.query("adduct == '[M+H]+'").head(200).reset_index(drop=True)
    structures = library["normalized_smiles"].unique().tolist()
    table = library[["precursor_mz", "adduct"]].assign(
        identifier=[f"G{number}" for number in library.index],
        mzs=[",".join(map(str, values)) for values in library["ms2_mzs"]],
        intensities=[",".join(map(str, values)) for values in library["ms2_normalized_intensities"]],
        smiles=library["normalized_smiles"],
        fold=library["normalized_smiles"].isin(structures[:5]).map({True: "test", False: "train"}),
    )
    assert imported(table, {smiles: [smiles, *structures[-8:]] for smiles in structures}) == 0
    plan = Plan(read_config([Path("out/casmi-eval.yaml")], ["ranker=untrained"]))
    folder = make(plan.methods["default"].result)
    assert set(molecules(folder).index) == set(table.query("fold == 'test'")["identifier"])
    metrics = record(folder, "metrics")
    assert metrics["recall"] == 1 and {"1", "5", "20"} <= set(metrics["hit_at"])
