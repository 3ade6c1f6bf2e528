from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem.MolStandardize import rdMolStandardize

from casmi_eval.contest.judged_guesses import first_match
from casmi_eval.contest.scorer import score_submission
from casmi_eval.support.errors import InputError

DATA = Path(__file__).parents[1] / "data" / "scoring"

# In each family, some members share a key and some only nearly do.
FAMILIES = [
    ["CC(=O)CC(=O)c1ccccc1", "CC(O)=CC(=O)c1ccccc1", "C=C(O)CC(=O)c1ccccc1", "CC(O)CC(=O)c1ccccc1"],
    ["CC=CC=CC(=O)CCC(C)=O", "C=CCCC=C(O)C=CC(=C)O", "CC=CCCC(=O)C=CC(C)=O", "CC=CC=CC(O)CCC(C)=O"],
    ["O=c1cccc[nH]1", "Oc1ccccn1", "[O-]c1ccccn1", "Oc1cccc[nH+]1", "O=c1cc[nH]cc1", "O=C1CCCCN1"],
    ["N[C@@H](C)C(=O)O", "N[C@H](C)C(=O)O", "[NH3+]C(C)C(=O)[O-]", "NC(C)C(=O)[O-]", "NC(C)C(=O)O.[H+]"],
    ["CCO", "[13CH3]CO", "[2H]OCC", "[2H]C([2H])([2H])CO", "[CH3:1]CO", "[H]OCC", "C[CH]O", "CCO.[H][H]", "COC"],
    ["CC(=O)O[Na]", "CC(=O)[O-].[Na+]", "CC(=O)O.[Na]", "CC(=O)O", "CC(=O)[O-].[K+]", "CC(=O)[O-]->[Na+]"],
    ["C[Mg]Br", "[CH3-].[Mg+2].[Br-]", "C[Mg+].[Br-]", "C[Hg]Cl", "C[Hg+].[Cl-]", "C[Sn](C)C", "C[As](C)C"],
    ["CN.Cl", "C[NH3+].[Cl-]", "Cl.NC", "CN", "CNCl", "CN.Cl.Cl", "C[N+](C)(C)C", "C[N+](C)(C)C.[Cl-]"],
    ["CN(=O)=O", "C[N+](=O)[O-]", "C=[N+](O)[O-]", "CS(C)=O", "C[S+](C)[O-]", "CN(C)(C)->O", "C[N+](C)(C)[O-]"],
    ["C/C=C/CC", "C/C=C\\CC", "C=CCCC", "CCCCC", "C1CCCC1", "C~CCCC", "[2H]/C=C/CCC", "[H]/N=C/CCC", "N=CCCC"],
    ["*CO", "[1*]CO", "CO", "C1CC", "not-smiles", "c1cccc1", "C(C)(C)(C)(C)C", "[CH200]", "[C+99]", "[H+]", "CO name"],
]


def plain_key(smiles, identity):
    mol = Chem.MolFromSmiles(smiles)
    if mol is None:
        return None
    try:
        if identity == "contest":
            Chem.RemoveStereochemistry(mol)
            mol = rdMolStandardize.TautomerEnumerator().Canonicalize(mol)
        return Chem.MolToInchiKey(mol)[:14] or None
    except (RuntimeError, ValueError):
        return None


def plain_rank(guesses, answers, identity):
    keys = {plain_key(answer, identity) for answer in answers} - {None}
    return next((rank for rank, guess in enumerate(guesses, 1) if plain_key(guess, identity) in keys), None)


def respelled(smiles, seed):
    mol = Chem.MolFromSmiles(smiles)
    return smiles if mol is None or not seed else Chem.MolToRandomSmilesVect(mol, 1, randomSeed=seed)[0]


@st.composite
def rows(draw):
    spellings = st.builds(respelled, st.sampled_from(draw(st.sampled_from(FAMILIES))), st.integers(0, 3))
    return draw(st.lists(spellings, min_size=1, max_size=6)), draw(st.lists(spellings, min_size=1, max_size=2))


@settings(max_examples=200)
@given(rows(), st.sampled_from(["contest", "inchikey14"]))
def test_shortcuts_never_change_a_rank(row, identity):
    assert first_match(*row, identity) == plain_rank(*row, identity)


@pytest.mark.parametrize("identity", ["contest", "inchikey14"])
def test_shortcuts_agree_on_every_pair(identity):
    keys = {smiles: plain_key(smiles, identity) for family in FAMILIES for smiles in family}
    for guess, key in keys.items():
        for answer, wanted in keys.items():
            assert (first_match([guess], [answer], identity) == 1) == (key is not None and key == wanted), (
                guess,
                answer,
            )


def test_past_the_limit_on_tautomers_a_respelling_can_have_another_key():
    answer = "NC" + "C(=CO)" * 36 + "C"
    guesses = [respelled(answer, 3), answer]
    assert Chem.CanonSmiles(guesses[0]) == Chem.CanonSmiles(answer)
    assert first_match(guesses, [answer]) == plain_rank(guesses, [answer], "contest") == 2


def test_a_symmetric_cage_matches_however_it_is_spelled():
    answer = "N(" + ")(".join(["CCO[Si]12OCCN(CCO1)CCO2"] * 3) + ")"
    assert [first_match([respelled(answer, seed)], [answer]) for seed in range(1, 21)] == [1] * 20


def test_equals_the_contest():
    score = score_submission(DATA / "submission.csv", DATA / "solution.csv")
    expected = pd.read_csv(DATA / "expected_ranks.csv", dtype=str, keep_default_na=False)
    assert score.ranks == {name: int(rank) if rank else None for name, rank in expected.itertuples(index=False)}
    assert score.mrr == pytest.approx(0.591042, abs=1e-6)
    assert (score.missing, score.unknown) == (["not_submitted"], [])


def table(*pairs):
    return pd.DataFrame(pairs, columns=["molecule_id", "smiles"])


def test_tables_several_answers_and_the_identity_rule():
    submission = table((7, "COC;CCO"), ("keto", "CC(O)=CC(C)=O"), ("stray", "C"))
    solution = table(("7", "CCN, OCC"), ("keto", "CC(=O)CC(C)=O"))
    score = score_submission(submission, solution)
    assert (score.ranks, score.unknown) == ({"7": 2, "keto": 1}, ["stray"])
    assert list(score.molecules["category"]) == ["outranked_by_isomer", "correct"]
    assert score_submission(submission, solution, identity="inchikey14").ranks["keto"] is None


@pytest.mark.parametrize(
    ("submission", "answer", "message"),
    [
        (table(), "C", "no rows"),
        (table(("a", "C")).drop(columns="smiles"), "C", "no column 'smiles'"),
        (table(("a", None)), "C", "row 1.*no guess"),
        (table(("a", " ; ;")), "C", "no guess"),
        (table((None, "C")), "C", "molecule_id is empty"),
        (table(("a", "C"), ("a", "N")), "C", "row 2.*repeated"),
        (table(("a", "C;" * 26)), "C", "26 guesses, more than 25"),
        (table(("a", "C")), "C,C1CC", "'a': the answer 'C1CC'"),
        (table(("a", "*C")), "*C", "with an InChI"),
        (table(("a", "C")), None, "no answer"),
    ],
)
def test_bad_input(submission, answer, message):
    with pytest.raises(InputError, match=message):
        score_submission(submission, table(("a", answer)))


def test_a_huge_guess_is_never_built_into_a_molecule(monkeypatch):
    sanitised = []
    parse = Chem.MolFromSmiles

    def spy(smiles, sanitize=True):
        sanitised.extend([smiles] * sanitize)
        return parse(smiles, sanitize=sanitize)

    monkeypatch.setattr(Chem, "MolFromSmiles", spy)
    guesses = ["C" * 1_000_000, "CC(=O)" * 800, "OCCCCCCN " + "name" * 2000]
    assert score_submission(table(("a", ";".join(guesses))), table(("a", "NCCCCCCO"))).ranks == {"a": 3}
    assert set(sanitised) == {guesses[2], "NCCCCCCO"}
