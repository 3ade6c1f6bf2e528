import json

import numpy as np
import pandas as pd
import pytest
from lightgbm import Booster

from casmi_eval.candidates.tables import POOL_COLUMNS
from casmi_eval.engine.local import make
from casmi_eval.evidence.training import model_folder
from casmi_eval.fit.ranker_training import _fit
from casmi_eval.library.folds import N_FOLDS, Folds
from casmi_eval.library.library import Library
from casmi_eval.ranking.ranker import RANKER_FILE, Ranker, features_of
from casmi_eval.ranking.table import Groups
from casmi_eval.results.contributions import contributions, with_inputs
from casmi_eval.support.arrays import load_arrays
from casmi_eval.support.errors import InputError


def test_ranks_count_only_kept_rows_and_ties_keep_their_order():
    groups = Groups(np.array([3, 3, 3, 3, 8, 8]))
    order = groups.order(np.array([1.0, 5.0, 1.0, 9.0, 0.0, 2.0]))
    assert groups.ranks(order, np.array([1, 1, 1, 0, 1, 1], bool)).tolist() == [2, 1, 3, 0, 2, 1]


def test_a_fitting_molecule_is_scored_only_by_the_ranker_that_left_it_out(tmp_path):
    """Each fold's ranker learned from another kind of evidence."""
    names, rng = ["a", "b"], np.random.default_rng(0)
    table = pd.DataFrame({"molecule": np.arange(1500) // 5, "a": rng.random(1500), "b": rng.random(1500)})
    rankers, roles = [], dict.fromkeys(names, "score")
    for fold, name in enumerate(names):
        rows = table.assign(right=table[name] == table.groupby("molecule")[name].transform("max"))
        rankers.append({"left_out": fold, "model": _fit(*features_of(table, roles), rows, 0)})
    (tmp_path / RANKER_FILE).write_text(json.dumps({"evidence": names, "rankers": {"class2": rankers}, "warnings": []}))
    first, second, both = (Ranker(tmp_path).scores(table, roles, np.full(1500, fold), 1)[1] for fold in (0, 1, np.nan))
    assert np.corrcoef(first, table["a"])[0, 1] > 0.6 > 0.2 > np.corrcoef(first, table["b"])[0, 1]
    assert both == pytest.approx((first + second) / 2)
    with pytest.raises(InputError, match="was trained on b, which none of its kinds of evidence gives"):
        Ranker(tmp_path).scores(table.drop(columns="b"), {"a": "score"}, np.zeros(1500), 1)


READINGS = {"a": "score", "library_similarity": "score"}


def two_routes(folder, share):
    """A table, and rankers of which that of class 2 learned from `a`, and that of class 1 from the library match."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"molecule": np.arange(1500) // 5, **{name: rng.random(1500) for name in READINGS}})
    features, rankers = features_of(table, READINGS), {}
    for route, name in zip(("class2", "class1"), READINGS, strict=True):
        rows = table.assign(right=table[name] == table.groupby("molecule")[name].transform("max"))
        rankers[route] = [{"left_out": 0, "model": _fit(*features, rows, 0)}]
    record = {"evidence": list(READINGS), "rankers": rankers, "warnings": []}
    (folder / RANKER_FILE).write_text(json.dumps(record | ({"class1_share": share} if share else {})))
    return table, rankers


@pytest.mark.parametrize("share", [0.25, None])
def test_the_class_1_route_blends_the_rankers_or_in_older_models_takes_the_matches(tmp_path, share):
    table, rankers = two_routes(tmp_path, share)
    class1, class2 = Ranker(tmp_path).scores(table, READINGS, np.zeros(1500), 1)
    alone = Booster(model_str=rankers["class1"][0]["model"]).predict(features_of(table, READINGS)[0].to_numpy())
    older = np.where(table["library_similarity"] >= 0.1, (class2 + alone) / 2, np.nan)
    assert class1 == pytest.approx(0.75 * class2 + 0.25 * alone if share else older, nan_ok=True)


def test_a_molecule_without_a_library_match_has_one_order_under_both_routes(tmp_path):
    """Else it could be called misrouted, though no threshold would send it the other way."""
    table = two_routes(tmp_path, 0.25)[0]
    is_unmatched = (table["molecule"] % 2 == 0).to_numpy()
    table.loc[is_unmatched, "library_similarity"] = 0.0
    class1, class2 = Ranker(tmp_path).scores(table, READINGS, np.zeros(1500), 1)
    assert np.array_equal(class1 == class2, is_unmatched)


@pytest.mark.parametrize(("share", "scorer"), [(0.25, "learned blend"), (None, "learned match")])
def test_the_class_1_routes_contributions_add_up_to_its_score(tmp_path, share, scorer):
    table = two_routes(tmp_path, share)[0].assign(smiles=range(1500), route="class1", origin="database")
    ranker = Ranker(tmp_path)
    table["score"] = ranker.scores(table, READINGS, np.zeros(1500), 1)[0]
    shown = with_inputs(table, table, ranker, READINGS)[0].dropna(subset="score")
    assert set(shown["scorer"]) == {scorer}
    rest = shown["score"] - contributions(scorer, np.stack(shown["inputs"]), ranker).sum(axis=1)
    assert np.ptp(rest) < 1e-4 < np.ptp(shown["score"])


def test_each_fold_hides_a_key_from_one_model_and_each_of_its_sources_from_another(plan_of):
    plan = plan_of()
    library = Library(make(plan.prepared.catalog), make(plan.prepared.sources(plan.config).index))
    folds = Folds(make(plan.prepared.folds), library)
    seen = pd.DataFrame({fold: folds.seen_by(fold) for fold in range(N_FOLDS)})
    by_key = seen.groupby(library.structure_of).any()
    assert ((~by_key).sum(axis=1) == 1).all()
    by_source = seen.groupby([library.structure_of, library.spectra["source"]], observed=True).any()
    shared = by_source.groupby(level=0).transform("size") > 1
    assert shared.any()
    assert ((~by_source[shared]).sum(axis=1) == 2).all()


@pytest.mark.slow
def test_trained_models_record_their_keys_and_the_ranker_sees_only_evidence(method_of, learned):
    method = method_of(**learned)
    record = json.loads((make(method.steps.fit.fitted.ranker) / RANKER_FILE).read_text())
    assert {"cleavage_score", "fragment_score"} <= set(record["evidence"])
    assert set(record["evidence"]).isdisjoint(POOL_COLUMNS)
    key_fold = load_arrays(method.prepared.folds.folder)["key_fold"]
    for step in method.steps.fit.fitted.models.values():
        for fold in range(N_FOLDS):
            seen = load_arrays(model_folder(step.folder, fold))["seen_structures"]
            assert set(key_fold[seen]) == set(range(N_FOLDS)) - {fold}
