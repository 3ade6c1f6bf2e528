import numpy as np
import pandas as pd
import pytest
from runs import new_rules, record, table

from casmi_eval.comparison.fits import Fits
from casmi_eval.comparison.sweeps import series_of
from casmi_eval.engine.local import make
from casmi_eval.plan.config import load_config
from casmi_eval.support.errors import InputError


def methods(block, **top):
    return load_config({"library": "a.mgf", "methods": {"m": block}, **top}).methods


def ranked(*ranks):
    ranks = pd.Series(ranks, dtype=float)
    answers = ["C" * (number + 1) for number in range(len(ranks))]
    return pd.DataFrame({"rank": ranks, "reciprocal_rank": (1 / ranks).fillna(0), "answer_smiles": answers})


def test_a_sweep_makes_the_methods_that_one_would_write_by_hand():
    sweep = {"search.tolerance_da": [0.005, 0.02], "scorer_options.deep.bias": [1, -1]}
    own = {"scorer": "a.py:f", "scorer_options": {"deep": {"scale": 2}}, "search": {"top_analogs": 5}}
    made = methods(own | {"sweep": sweep}, search={"similarity": "cosine"})
    assert list(made) == [f"m-tolerance_da_{da}-bias_{bias}" for da in (0.005, 0.02) for bias in (1, -1)]
    by_hand = own | {"scorer_options": {"deep": {"scale": 2, "bias": -1}}}
    by_hand["search"] = {"top_analogs": 5, "tolerance_da": 0.005, "similarity": "cosine"}
    assert made["m-tolerance_da_0.005-bias_-1"] == methods(by_hand)["m"]


def test_a_methods_own_sweep_replaces_the_top_levels():
    top = {"sweep": {"threshold": [0.2, None]}}
    assert list(methods(None, **top)) == ["m-threshold_0.2", "m-threshold_null"]
    assert list(methods({"sweep": {}}, **top)) == ["m"]
    assert list(methods({"sweep": {"routing": [False]}}, **top)) == ["m-routing_false"]


def test_values_that_cannot_name_a_folder_are_numbered():
    made = methods(
        {"sweep": {"pool.adducts": [["[M+H]+"], ["[M-H]-"], ["[M+H]+", "[M+Na]+", "[M+NH4]+", "[M+K]+", "[M+Cl]-"]]}}
    )
    assert list(made) == ["m-adducts_no1", "m-adducts_no2", "m-adducts_no3"]


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ([1], "Give it settings"),
        ({"threshold": 0.5}, "needs a list of values for `threshold`"),
        ({"threshold": [0.5, 0.5]}, "a value twice"),
        ({"threshold": [0.5, 7]}, r"methods.m-threshold_7.threshold` is 7"),
        ({"search.tolerance": [0.5]}, "Did you mean `tolerance_da`"),
        ({"seed": [1, 2]}, "It holds for all methods"),
        ({"peaks.max_peaks": list(range(1, 300))}, "would make 299 methods"),
    ],
)
def test_a_bad_sweep_says_why(sweep, message):
    with pytest.raises(InputError, match=message):
        methods({"sweep": sweep})


def fitted_once(tables):
    return {name: Fits([table], seeds=None, has_luck=True) for name, table in tables.items()}


def test_the_figures_of_a_worked_example():
    tables = {"narrow": ranked(1, 1, None, None), "wide": ranked(1, 2, 2, None), "empty": ranked(*[None] * 4)}
    (series,) = series_of({name: {"size": name} for name in tables}, fitted_once(tables), "contest", 0)
    narrow, wide, empty = (point["figures"] for point in series["points"])
    assert [figure["value"] for figure in narrow.values()] == [0.5, 1, 0.5]
    assert [figure["value"] for figure in wide.values()] == pytest.approx([0.75, 2 / 3, 0.5])
    assert [figure["change"] for figure in wide.values()] == pytest.approx([0.25, -1 / 3, 0])
    assert empty["conditional_mrr"] == {"value": None, "change": None, "change_interval": None}


def test_the_interval_of_conditional_mrr_covers_no_change_about_as_often_as_it_says():
    rng = np.random.default_rng(0)

    def draw():
        return ranked(*np.where(rng.random(100) < 0.6, rng.geometric(0.5, 100), np.nan)).drop(columns="answer_smiles")

    covered = 0
    for _ in range(100):
        (series,) = series_of({"a": {"x": 1}, "b": {"x": 2}}, fitted_once({"a": draw(), "b": draw()}), "contest", 0)
        low, high = series["points"][1]["figures"]["conditional_mrr"]["change_interval"]
        covered += low <= 0 <= high
    assert 88 <= covered <= 99


@pytest.mark.parametrize("changes", [{}, {"solution": None}])
def test_a_run_draws_its_sweep_on_the_queries_or_else_on_the_panel(plan_of, changes):
    plan = plan_of(sweep={"pool.sizes": [1, 25]}, **changes)
    small, large = plan.methods.values()
    assert not new_rules(small.result, large.result) & {"pool", "score"}
    folder = make(plan.diff())
    rows = table(folder / "sweep-default.csv")
    assert rows["conditional_mrr"][0] == 1 > rows["conditional_mrr"][1]
    assert rows["recall"][1] > rows["recall"][0] and float(rows["recall_change_low"][1]) > 0
    assert record(folder, "sweep-default")["n"] == (30 if changes else 60)
    if not changes:
        assert rows["mrr"][1] == pytest.approx(record(large.result.folder, "metrics")["mrr"])
    assert (folder / "sweep-default.html").read_text().count("<svg") == 3
    assert "MRR by pool.sizes" in (folder / "summary.txt").read_text()
