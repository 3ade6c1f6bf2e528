import numpy as np
import pandas as pd
import pytest
from runs import guesses, molecules, record, saved, warned

from casmi_eval.engine.local import make
from casmi_eval.fit.weighing import best_weights, sign_of_memorising
from casmi_eval.support.errors import InputError

# The built-in side gets weak evidence, so that there is something to gain.
WEAK = {"evidence": ["library"], "panel": {"size": 60, "fit_size": 120}}
SCORERS = """
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.chem.identity.keys import skeleton

LIBRARY = pd.read_parquet(Path(__file__).with_name("library.parquet"))
KNOWN = {skeleton(text) for text in LIBRARY["normalized_smiles"]}
ROWS = LIBRARY[["ms2_mzs", "normalized_smiles"]].values
LEARNT = {(len(mzs), round(float(max(mzs)), 3), round(float(min(mzs)), 3)): text for mzs, text in ROWS}


def random(spectra, candidates):
    return [zlib.crc32(f"{text} {spectra['precursor_mz'].iloc[0]}".encode()) for text in candidates["smiles"]]


def knows_the_spectra(spectra, candidates):
    keys = [(len(mzs), round(float(max(mzs)), 3), round(float(min(mzs)), 3)) for mzs in spectra["mzs"]]
    answers = {skeleton(LEARNT[key]) for key in keys if key in LEARNT}
    return [float(skeleton(text) in answers) for text in candidates["smiles"]]


def knows_the_structures(spectra, candidates):
    return [float(skeleton(text) in KNOWN) for text in candidates["smiles"]]


def useful(spectra, candidates):
    from rdkit import Chem
    from rdkit.Chem.Descriptors import ExactMolWt

    mzs = np.concatenate(spectra["mzs"].tolist())
    scores = []
    for text in candidates["smiles"]:
        molecule, masses = Chem.MolFromSmiles(text), set()
        for bond in molecule.GetBonds():
            if not bond.IsInRing():
                parts = Chem.GetMolFrags(Chem.FragmentOnBonds(molecule, [bond.GetIdx()]), asMols=True)
                masses |= {ExactMolWt(part) + shift * 1.00783 for part in parts for shift in (-2, -1, 0, 1, 2)}
        scores.append(sum(any(abs(mz - mass) < 0.005 for mass in masses) for mz in mzs))
    return scores
"""


@pytest.fixture(scope="module")
def fusing(tmp_path_factory, example):
    """`fusing("useful", "random")` are the changes for a method that fuses these scorers."""
    folder = tmp_path_factory.mktemp("scorers")
    (folder / "scorers.py").write_text(SCORERS)
    (folder / "library.parquet").write_bytes((example / "train.parquet").read_bytes())
    (folder / "little.smi").write_text("CCO\n")

    def changes(*names, **keys):
        method = {"scorer": [f"{folder}/scorers.py:{name}" for name in names], "fuse": "auto"}
        return WEAK | {"methods": {"fused": method | {"training_structures": str(folder / "little.smi")} | keys}}

    return changes


def weights_of(findings):
    return {scorer.rsplit(":")[-1]: weight for scorer, weight in findings["fusion"]["weights"].items()}


@pytest.mark.slow
def test_only_the_useful_scorer_gets_a_weight(result_of, fusing):
    folder = result_of(**fusing("random", "useful", "knows_the_spectra", "knows_the_structures"))
    findings = record(folder, "findings")
    weights = weights_of(findings)
    assert weights.pop("useful") > 0.5 and set(weights.values()) == {0}
    assert warned(folder, "knows_the_spectra seems to have memorised")
    assert warned(folder, "knows_the_structures seems to have memorised")
    assert not warned(folder, "useful seems") and not warned(folder, "random seems")
    low, high = findings["fusion"]["gain_interval"]
    assert max(0, low) < findings["fusion"]["gain"] < high
    assert record(folder, "metrics")["mrr"] > record(result_of(**WEAK), "metrics")["mrr"]
    assert molecules(folder)["confidence"].notna().all() and 0 < findings["forecast"]["mrr"] < 1
    for name in ("report.html", "summary.txt"):
        assert f"changes MRR by {findings['fusion']['gain']:+.3f}" in (folder / name).read_text(encoding="utf-8")
    assert "outside_score_4" in pd.read_parquet(folder / "ranking.parquet")


@pytest.mark.slow
def test_a_random_scorer_changes_nothing(result_of, fusing):
    folder = result_of(**fusing("random"))
    assert guesses(folder) == guesses(result_of(**WEAK))
    assert record(folder, "findings")["fusion"]["gain"] == 0


@pytest.mark.slow
@pytest.mark.parametrize("without", [("solution",), ("queries", "solution")])
def test_what_only_the_fit_sees_of_memorising_is_a_doubt_of_the_panels_score(result_of, fusing, without):
    findings = record(result_of(**fusing("knows_the_spectra", fuse=1.0), **dict.fromkeys(without)), "findings")
    (doubt,) = findings["doubts"]
    assert "knows_the_spectra seems to have memorised" in doubt
    assert [each for each in findings["warnings"] if doubt in each] == [f"This score cannot be trusted. {doubt}"]


@pytest.mark.parametrize(("n_tied", "is_seen"), [(0, True), (8, True), (40, False)])
def test_an_answer_that_shares_the_first_place_counts_as_half_a_first(n_tied, is_seen):
    pools = [[1, 1, 0, 0]] * n_tied + [[1, 0, 0, 0]] * (100 - n_tied)
    rows = pd.DataFrame({"molecule": np.repeat(range(100), 4), "score": np.ravel(pools).astype(float)})
    rows["right"] = rows.index % 4 == 0
    assert bool(sign_of_memorising(rows, rows[:0], "score", seed=0)) == is_seen


@pytest.mark.slow
def test_a_scorer_that_saw_the_whole_library_is_refused(method_of, result_of, fusing, example_tables, tmp_path):
    seen = saved(pd.DataFrame({"smiles": example_tables.library["normalized_smiles"].unique()}), tmp_path / "all.csv")
    with pytest.raises(InputError, match="tuning molecules that the scorers never saw"):
        make(method_of(**fusing("knows_the_spectra", training_structures=seen)).ranking)
    by_hand = result_of(**fusing("knows_the_spectra", training_structures=seen, fuse=1.0))
    assert "forecast" not in record(by_hand, "findings") and molecules(by_hand)["confidence"].isna().all()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"scorer": "a.py:f", "fuse": "auto"}, "needs training_structures"),
        ({"scores": "a.csv", "fuse": "auto", "training_structures": "a.smi"}, "needs a scorer"),
        ({"scorer": ["a.py:f", "a.py:g"]}, "can only be fused"),
        ({"scorer": ["a.py:f", "a.py:f"], "fuse": 1}, "twice"),
        ({"scorer": "a.py:f", "fuse": "automatic"}, "greater than 0, or auto"),
    ],
)
def test_a_fusion_that_cannot_be_tuned_says_why(plan_of, keys, message):
    with pytest.raises(InputError, match=message):
        plan_of(methods={"fused": keys})


def test_weights_follow_how_much_each_scorer_tells():
    rng, right = np.random.default_rng(0), np.tile(np.arange(20) == 0, 1000)
    signals = {"class2_score": 1, "outside_score": 2, "outside_score_2": 0, "outside_score_3": 1, "outside_score_4": 3}
    rows = pd.DataFrame({name: signal * right + rng.normal(size=len(right)) for name, signal in signals.items()})
    rows = rows.assign(molecule=np.arange(len(right)) // 20, right=right)
    assert best_weights(rows, [True, True, True, False]) == pytest.approx([2.1, 0, 1, 0], rel=0.2)
