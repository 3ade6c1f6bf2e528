"""Whole runs with a wide database, and its cascade."""

import numpy as np
import pandas as pd
import pytest
from bundles import without_wheels
from runs import SAME_PANELS, molecules, new_rules, record, saved, submission, warned

import casmi_eval
from casmi_eval.candidates.wide.cascade import _cut_formulas
from casmi_eval.chem.describe import describe_batch
from casmi_eval.chem.identity.keys import skeleton
from casmi_eval.engine.local import make
from casmi_eval.panels.tables import read_answers, with_judgements
from casmi_eval.support.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def wide(example, work_dir):
    """The example's database cut in two. The wide part repeats some preferred rows, and has half of the answers."""
    table = pd.read_csv(example / "structures.csv.gz")["canonical_smiles"].to_frame("smiles")
    solution = pd.read_csv(example / "solution.csv", keep_default_na=False, dtype={"molecule_id": str})
    moved = solution.loc[solution["novelty_class"] == 2, "smiles"][::2]
    skeletons = pd.Series(describe_batch(table["smiles"].tolist())[0].skeleton)
    is_answer = skeletons.isin(solution["smiles"].map(skeleton))
    is_wide = skeletons.isin(moved.map(skeleton)) | ((np.arange(len(table)) % 3 == 0) & ~is_answer)
    (folder := work_dir / "wide_inputs").mkdir(exist_ok=True)
    wide_rows = pd.concat([table[is_wide], table[~is_wide][::4]]).assign(id=lambda rows: "W" + rows.index.astype(str))
    return {
        "structures": saved(table[~is_wide], folder / "preferred.csv"),
        "wide_structures": saved(wide_rows.assign(cited=np.arange(len(wide_rows)) % 7), folder / "wide.csv"),
        "solution": saved(solution.drop(columns="novelty_class"), folder / "solution.csv"),
        "panel": {"size": 30, "fit_size": 200},
        **SAME_PANELS,
    }


def ranking(folder):
    return pd.read_parquet(folder / "ranking.parquet")


def test_answers_that_only_the_wide_database_has_are_found_and_of_class_2(result_of, wide):
    found, without = molecules(result_of(**wide)), molecules(result_of(**wide, wide=False))
    only_wide = found[found["is_only_wide"]]
    assert len(only_wide) >= 10
    assert set(only_wide["novelty_class"]) == {2} and set(without.loc[only_wide.index, "novelty_class"]) == {3}
    assert only_wide["reciprocal_rank"].mean() > 0.4
    assert set(only_wide.loc[only_wide["rank"] == 1, "top_origin"]) == {"wide"}
    others = found.index.difference(only_wide.index)
    assert found.loc[others, "reciprocal_rank"].mean() > without.loc[others, "reciprocal_rank"].mean() - 0.06
    assert found["rank_without_wide"].equals(without["rank"])


def test_a_structure_in_both_databases_is_preferred(result_of, wide):
    table, without = ranking(result_of(**wide)), ranking(result_of(**wide, wide=False)).dropna(subset="origin")
    assert not table.duplicated(["molecule_id", "smiles"]).any()
    both = without.merge(table, on=["molecule_id", "smiles"])
    assert len(both) == len(without) and both["origin_x"].equals(both["origin_y"])
    assert table.loc[table["origin"] == "wide", "database_id"].str.startswith("W").all()


def test_probabilities_sum_to_at_most_one_and_the_share_is_inferred(result_of, wide):
    result = result_of(**wide)
    by_molecule = ranking(result).groupby("molecule_id")["probability"]
    assert by_molecule.sum().max() <= 1 + 1e-9 and (by_molecule.diff().dropna() <= 1e-12).all()
    real = molecules(result)["is_only_wide"].mean()
    assert record(result, "findings")["forecast"]["only_wide_share"] == pytest.approx(real, abs=0.15)


def test_the_result_tells_what_the_wide_database_bought(result_of, wide):
    result = result_of(**wide)
    effects = {effect["set"]: effect for effect in record(result, "findings")["wide"]}
    assert {"tuning panel", "queries"} <= set(effects)
    curve, metrics = {point["pool_size"]: point for point in effects["queries"]["curve"]}, record(result, "metrics")
    assert curve[effects["queries"]["pool_size"]]["mrr"] == pytest.approx(metrics["mrr"])
    assert curve[0]["mrr"] == pytest.approx(record(result_of(**wide, wide=False), "metrics")["mrr"])
    assert metrics["by_slice"]["class 2"]["only in the wide database"]["n"] == effects["queries"]["n_only_wide"]
    assert 'id="wide"' in (result / "report.html").read_text(encoding="utf-8")
    assert 'id="wide"' not in (result_of(**wide, wide=False) / "report.html").read_text(encoding="utf-8")


def test_a_panel_molecule_has_its_answer_in_the_wide_pool_only_if_it_is_meant_to(method_of, wide):
    steps = method_of(**wide).steps
    folder = make(steps.judge.answers(steps.sets.panel))
    pool = with_judgements(pd.read_parquet(make(steps.sets.panel.wide.pools[0]) / "pool.parquet"), folder)
    answers = read_answers(folder)
    meant = answers.index[answers["is_only_wide"] & answers["is_searched"] & ~answers["is_foreign"]]
    found = set(pool.loc[pool["right"], "molecule"])
    assert found <= set(answers.index[answers["is_only_wide"]]) and len(found) > 0.8 * len(meant) > 10
    assert (answers["novelty_class"] == 3).sum() > 10


@pytest.mark.slow
def test_a_small_shortlist_loses_answers_under_a_category_of_its_own(result_of, wide):
    table = molecules(result_of(**wide, wide={"sizes": 1}))
    missed = table[table["is_only_wide"] & table["rank"].isna()]
    causes = missed["category"].value_counts()
    assert causes["cut_from_wide_pool"] > 5
    assert set(causes.index) <= {"cut_from_wide_pool", "cut_by_formula", "outside_mass_window"}


def test_adding_a_wide_database_rebuilds_no_other_pool_or_panel(method_of, wide, learned):
    config = wide | learned
    rerun = new_rules(method_of(**config | {"wide_structures": None}).ranking, method_of(**config).ranking)
    assert "wide_pool" in rerun and not rerun & {"panels", "pool", "train_ranker", "train_cleavage"}


@pytest.mark.slow
def test_shards_change_nothing(method_of, wide):
    assert submission(method_of(**wide, shards=2)) == submission(method_of(**wide))


def test_a_prior_may_be_a_column_of_the_wide_database_alone(method_of, wide):
    table = ranking(make(method_of(**wide, prior="cited").ranking))
    cited = pd.read_csv(wide["wide_structures"]).set_index("id")["cited"]
    rows = table[table["origin"] == "wide"]
    assert (rows["prior"] >= rows["database_id"].map(cited)).all()
    assert table.loc[table["origin"] != "wide", "prior"].isna().all()
    with pytest.raises(InputError, match="no column 'citations'"):
        make(method_of(**wide, prior="citations").prepared.wide_priors(method_of(**wide, prior="citations").method))


def test_a_predictor_ranks_as_the_run_does(method_of, wide, example, work_dir):
    method = method_of(**wide)
    predictions = casmi_eval.predict(
        example / "test.parquet",
        library="example:train.parquet",
        structures=wide["structures"],
        wide_structures=wide["wide_structures"],
        model=make(method.model),
        config={"work_dir": work_dir},
    )
    columns = ["molecule_id", "rank", "smiles", "origin", "probability"]
    pd.testing.assert_frame_equal(
        predictions.ranking[columns].reset_index(drop=True), ranking(make(method.ranking))[columns]
    )


@pytest.mark.slow
def test_a_model_fitted_without_one_lists_its_structures_last_and_says_so(method_of, wide):
    plain = method_of(**wide | {"wide_structures": None})
    folder = make(method_of(**wide | {"model": make(plain.model)}).ranking)
    table = ranking(folder)
    assert warned(folder, "fitted without `wide_structures`")
    assert (table["origin"] == "wide").any() and not table.loc[table["origin"] == "wide", "probability"].any()
    columns = ["molecule_id", "rank", "smiles", "probability"]
    before = ranking(make(plain.ranking)).dropna(subset="origin")
    assert table.loc[table["origin"].isin(["database", "library"]), columns].to_numpy().tolist() == (
        before[columns].to_numpy().tolist()
    )


@pytest.mark.slow
def test_a_model_claims_nothing_with_a_wide_database_of_much_another_size(method_of, wide, tmp_path):
    smaller = saved(pd.read_csv(wide["wide_structures"])[::5], tmp_path / "wide.csv")
    folder = make(method_of(**wide | {"model": make(method_of(**wide).model), "wide_structures": smaller}).ranking)
    assert warned(folder, "wide database is much unlike") and "forecast" not in record(folder, "findings")


def test_a_bundle_holds_the_wide_database(plan_of, method_of, wide, example, tmp_path):
    predictions = casmi_eval.predict(example / "test.parquet", bundle=without_wheels(plan_of(**wide), tmp_path))
    assert predictions.ranking["smiles"].tolist() == ranking(make(method_of(**wide).ranking))["smiles"].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("fuse", [None, 0.5])
def test_an_outside_model_scores_the_wide_candidates_too(result_of, wide, tmp_path, fuse):
    (tmp_path / "model.py").write_text("def score(spectra, candidates):\n    return candidates.smiles.str.len()\n")
    table = ranking(result_of(**wide, methods={"own": {"scorer": f"{tmp_path}/model.py:score", "fuse": fuse}}))
    rows = table[table["origin"] == "wide"]
    assert len(rows) and (rows["outside_score"] == rows["smiles"].str.len()).all()


@pytest.mark.slow
def test_a_learned_method_lists_once_what_was_generated_and_is_in_the_wide_database(result_of, wide, learned):
    result = result_of(**wide | learned | {"queries": None, "solution": None})
    table, found = ranking(result), molecules(result)
    assert {"wide", "generated"} <= set(table["origin"]) and not table.duplicated(["molecule_id", "smiles"]).any()
    assert set(found.loc[found["is_only_wide"], "novelty_class"]) == {2} and 3 in set(found["novelty_class"])
    assert "generated" not in set(found.loc[found["is_only_wide"] & (found["rank"] == 1), "top_origin"])


@pytest.mark.slow
def test_a_wide_database_that_is_not_searched_does_not_stand_in_for_structures(result_of, wide):
    assert warned(result_of(**wide | {"structures": None}, wide=False), "No structure database was given")


def test_fixed_lists_and_a_wide_database_do_not_go_together(plan_of, wide):
    with pytest.raises(InputError, match="remove wide_structures"):
        plan_of(**wide, candidates=wide["structures"])


@pytest.mark.parametrize(("size", "kept"), [(100, [300.1, 300.2]), (2500, [300.1, 300.2, 300.3])])
def test_unlikely_formulas_are_cut_only_where_there_are_structures_enough(size, kept):
    formulas = pd.DataFrame({"mass_da": [300.3, 300.1, 300.2], "log_weight": [-9.0, 0.0, -4.0]})
    rows = formulas.loc[formulas.index.repeat(1000)].assign(row=range(3000))
    assert _cut_formulas(rows, size).query("is_kept")["mass_da"].tolist() == kept
