"""A fit under another order of the rows, without one structure, and with new seeds."""

import json

import numpy as np
import pandas as pd
import pytest
from runs import saved, table

from casmi_eval.chem.identity.keys import stable_hash
from casmi_eval.engine.local import make
from casmi_eval.evidence.trained_kind import Sampler
from casmi_eval.evidence.training import load_models, thinned, trainable_spectra
from casmi_eval.library.library import Library
from casmi_eval.panels.tables import read_answers
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.ranking.ranker import RANKER_FILE
from casmi_eval.support.draws import Draws


@pytest.fixture(scope="module")
def reordered(originals, tmp_path_factory):
    folder, (library, structures) = tmp_path_factory.mktemp("reordered"), originals
    return {
        "library": saved(library.sample(frac=1, random_state=0), folder / "train.parquet"),
        "structures": saved(structures.sample(frac=1, random_state=0), folder / "structures.csv"),
    }


@pytest.fixture(scope="module")
def one_removed(originals, tmp_path_factory):
    library, _ = originals
    kept = library[library["inchikey14"] != min(library["inchikey14"].dropna(), key=stable_hash)]
    return {"library": saved(kept, tmp_path_factory.mktemp("removed") / "train.parquet")}


@pytest.fixture(scope="module")
def originals(example):
    return pd.read_parquet(example / "train.parquet"), pd.read_csv(example / "structures.csv.gz")


def library_of(plan):
    sources = plan.prepared.sources(plan.config)
    return Library(make(sources.catalog), make(sources.index))


def batches_of(library):
    """Each batch's examples, as their structure and the peaks of their spectra."""
    spectra = thinned(library, trainable_spectra(library), 10_000, Draws(0))
    sampler, smiles = Sampler(library, spectra, Draws(0)), library.structures["smiles"].to_numpy()
    return [
        [(smiles[own], library.index.spectra.take(row).mz.tobytes()) for own, row in zip(*batch, strict=True)]
        for batch in sampler.batches(3 * len(sampler.structures), 32, 3)
    ]


def test_reordering_changes_no_batch_and_a_removal_only_takes_its_own_examples(plan_of, reordered, one_removed):
    whole, shuffled, smaller = (library_of(plan_of(**changes)) for changes in ({}, reordered, one_removed))
    (removed,) = set(whole.structures["smiles"]) - set(smaller.structures["smiles"])
    batches = batches_of(whole)
    assert batches_of(shuffled) == batches
    assert batches_of(smaller) == [[example for example in batch if example[0] != removed] for batch in batches]


def test_each_structure_comes_once_an_epoch(plan_of):
    counts = pd.Series([smiles for batch in batches_of(library_of(plan_of())) for smiles, _ in batch]).value_counts()
    assert counts.min() == 3 and counts.max() <= 4 and counts.mean() < 3.2


def test_thinning_keeps_the_same_spectra_in_any_order(plan_of, reordered):
    def kept(library):
        spectra = thinned(library, trainable_spectra(library), 400, Draws(0))
        return sorted(library.index.spectra.peaks_of(number)[0].tobytes() for number in spectra)

    first, second = (kept(library_of(plan_of(**changes))) for changes in ({}, reordered))
    assert first == second and len(first) == 400


def panel_of(plan):
    """Each molecule's id, answer and peaks."""
    folder = make(plan.prepared.panel)
    answers, spectra = read_answers(folder), QuerySet.load(folder).spectra.to_pandas()
    peaks = spectra.groupby("molecule")["mzs"].agg(lambda own: np.concatenate(own.tolist()).tobytes())
    return list(zip(answers["molecule_id"], answers["smiles"], peaks[answers.index], strict=True))


def test_panels_follow_their_seed_but_not_the_order_of_rows_and_hardly_one_structure(plan_of, reordered, one_removed):
    panel = panel_of(plan_of())
    assert panel_of(plan_of(**reordered)) == panel
    assert panel_of(plan_of(seed=1, panel={"seed": 0})) == panel
    assert len(set(panel) - set(panel_of(plan_of(**one_removed)))) < len(panel) / 4
    assert set(panel).isdisjoint(panel_of(plan_of(seed=1)))


def first_guesses(method):
    return table(make(method.ranking) / "submission.csv")["smiles"].str.split(";").str[0]


def rankers_of(method):
    return json.loads((make(method.steps.fit.fitted.ranker) / RANKER_FILE).read_bytes())["rankers"]


@pytest.mark.slow
def test_reordering_changes_no_ranker_and_no_first_guess(method_of, learned, reordered):
    usual, shuffled = method_of(**learned), method_of(**learned, **reordered)
    assert rankers_of(usual) and rankers_of(usual) == rankers_of(shuffled)
    assert first_guesses(usual).equals(first_guesses(shuffled))


@pytest.mark.slow
def test_one_structure_moves_the_scores_at_most_a_third_as_far_as_a_seed(method_of, learned, one_removed):
    """The example has too few molecules to count first guesses. `benchmarks/refits.py steady` does that."""

    def scores(**changes):
        ranking = pd.read_parquet(make(method_of(**learned, **changes).ranking) / "ranking.parquet")
        return ranking.set_index(["molecule_id", "smiles"])["class2_score"]

    by_removal, by_seed = ((scores(**changes) - scores()).abs().mean() for changes in (one_removed, {"seed": 1}))
    assert 0 < by_removal <= by_seed / 3


@pytest.mark.slow
def test_a_new_seed_trains_everything_anew_on_the_same_panels(method_of, learned):
    usual = method_of(**learned, evidence=["fingerprint", "cleavage"])
    other = method_of(
        **learned | {"seed": 1, "panel": learned["panel"] | {"seed": 0}}, evidence=["fingerprint", "cleavage"]
    )
    assert usual.prepared.panel.folder == other.prepared.panel.folder
    assert set(usual.steps.fit.fitted.models) == {"fingerprint", "cleavage"}
    for kind, layer in (("fingerprint", "middle"), ("cleavage", "atom")):
        first, second = (load_models(make(method.steps.fit.fitted.models[kind])) for method in (usual, other))
        for fold in first:
            assert abs(np.corrcoef(first[fold][layer].ravel(), second[fold][layer].ravel())[0, 1]) < 0.2
    trees = [rankers_of(method)["class2"][0]["model"].split("end of trees")[0] for method in (usual, other)]
    assert trees[0] != trees[1]
