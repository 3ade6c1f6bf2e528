"""A whole run on the example, and on queries made awkward."""

import re
from pathlib import Path

import pandas as pd
import pytest
from runs import SAME_PANELS, contest, guesses, molecules, record, saved, submission, warned

from casmi_eval.assessment.molecule_columns import COLUMNS
from casmi_eval.contest.checker import check_submission
from casmi_eval.contest.scorer import score_submission
from casmi_eval.engine.local import make
from casmi_eval.io.schema import MIXED_MOLECULE
from casmi_eval.io.spectra.reading import read_spectra
from casmi_eval.io.writers.spectra import write_spectra
from casmi_eval.library.skipped import ignore
from casmi_eval.support.errors import InputError

MEMORISER = """
import pandas as pd
from casmi_eval.chem.identity.keys import structure_key

KNOWN = {{structure_key(text, "inchikey14") for text in pd.read_parquet({library!r})["normalized_smiles"].dropna()}}

def score(spectra, candidates):
    return [float(structure_key(text, "inchikey14") in KNOWN) for text in candidates["smiles"]]
"""


def assert_agrees_with_the_scorer(folder, solution, **rule):
    score, metrics, rows = (
        score_submission(folder / "submission.csv", solution, **rule),
        record(folder, "metrics"),
        molecules(folder),
    )
    assert metrics["mrr"] == pytest.approx(score.mrr) == metrics["recall"] * metrics["conditional_mrr"]
    assert rows["reciprocal_rank"].to_dict() == pytest.approx(
        {name: 1 / rank if rank else 0 for name, rank in score.ranks.items()}
    )
    assert sum(row["mrr_lost"] for row in metrics["lost_by_category"]) == pytest.approx(1 - score.mrr)


def test_the_result_agrees_with_score_and_check(result_of, example):
    folder = result_of()
    assert_agrees_with_the_scorer(folder, example / "solution.csv")
    check = check_submission(folder / "submission.csv", example / "test.parquet")
    assert (check.rejections, check.wasted, check.n_molecules) == ([], [], 60)
    metrics, findings = record(folder, "metrics"), record(folder, "findings")
    assert metrics["mrr"] > metrics["control_mrr"] + 0.1 and abs(metrics["control_mrr"] - metrics["chance_mrr"]) < 0.1
    assert {name: row["n"] for name, row in metrics["by_class"].items()} == {"1": 18, "2": 33, "3": 9}
    assert findings["leaks"] == []
    # One query has a wrong adduct on purpose, so its spectra disagree.
    assert {row["role"] for row in findings["skipped"] if row["cause"] != MIXED_MOLECULE} == {"library", "structures"}


def test_the_docs_name_every_column_and_file(result_of):
    reference = Path(__file__).parents[2] / "docs/reference"
    page = "".join((reference / name).read_text(encoding="utf-8") for name in ("outputs.md", "columns.md"))
    files = {path.name for path in result_of().iterdir()} - {"summary.txt", "manifest.json"}
    leading = pd.read_parquet(result_of() / "ranking.parquet").columns[:10]
    assert {*COLUMNS, *files, *leading} - set(re.findall(r"`([\w.]+)/?`", page)) == set()


def test_without_answers_the_submission_is_the_same_and_the_report_an_estimate(result_of):
    folder = result_of(solution=None)
    assert (folder / "submission.csv").read_bytes() == (result_of() / "submission.csv").read_bytes()
    assert record(folder, "run")["scored_on"] == "panel_estimate"
    assert not (folder / "metrics.json").exists() and not (folder / "molecules.csv").exists()
    assert "An estimate, not your queries" in (folder / "report.html").read_text(encoding="utf-8")


def test_k_cuts_the_submission_and_the_score(result_of, example):
    folder = result_of(k=2)
    assert max(map(len, guesses(folder).values())) == 2
    assert_agrees_with_the_scorer(folder, example / "solution.csv", k=2)
    rows = molecules(folder)
    assert set(rows.loc[rows["category"] == "beyond_cutoff", "rank"] > 2) == {True}


def test_a_fixed_threshold_routes_by_library_similarity(result_of):
    folder = result_of(threshold=0.6, pool={"sizes": 2})
    rows = molecules(folder)
    assert (rows["route"] == "class1").equals(rows["library_similarity"] >= 0.6)
    assert set(rows["route"]) == {"class1", "class2"} and rows["pool_size"].max() == 2
    assert record(folder, "findings")["fit"]["threshold_source"] == "fixed"
    cut = rows.index[rows["category"] == "cut_from_pool"]
    assert len(cut) and molecules(result_of()).loc[cut, "rank"].notna().all()


def test_without_routing_every_molecule_is_ranked_as_class_2(result_of):
    folder = result_of(routing=False)
    assert set(molecules(folder)["route"]) == {"class2"} and record(folder, "metrics")["threshold"] is None
    assert molecules(folder)["rank"].equals(molecules(result_of())["class2_rank"])


def test_a_subset_of_evidence_uses_no_other(result_of):
    folder = result_of(evidence="fragments")
    columns = pd.read_parquet(folder / "ranking.parquet").columns
    assert "fragment_score" in columns and not columns.str.match("analog|library").any()
    assert set(molecules(folder)["route"]) == {"class2"}


def test_awkward_queries_and_answers(result_of, example_tables, tmp_path):
    base = molecules(result_of())
    first = base[
        (base["rank"] == 1) & (base["novelty_class"] == 2) & (base["n_spectra"] == 1) & base["fallback"].isna()
    ]
    empty = base.index[base["fallback"].notna()][0]
    names = ["007", "NA", "<script>", "=1+1", "far", "unanswered"]
    chosen = [*first.index, *base.index[(base["rank"] == 1) & (base["n_spectra"] > 1)]][: len(names)]
    renamed = dict(zip([*chosen, empty], [*names, "no peaks"], strict=True))
    queries, solution = (
        frame.assign(molecule_id=frame["molecule_id"].map(renamed)).dropna(subset="molecule_id")
        for frame in (example_tables.queries, example_tables.solution)
    )
    queries.loc[queries["molecule_id"] == "far", "precursor_mz"] += 2000
    solution = solution.set_index("molecule_id").drop("unanswered")
    solution.loc["no query"] = ["CCO", 2]
    solution.loc["NA", "smiles"] = "[Na+].[Cl-],[Fe]," + solution.loc["NA", "smiles"]
    config = contest(tmp_path, queries, solution.reset_index())
    folder = result_of(**config)

    assert_agrees_with_the_scorer(folder, config["solution"])
    assert check_submission(folder / "submission.csv", Path(config["queries"])).rejections == []
    assert set(guesses(folder)) == set(renamed.values()) and guesses(folder)["far"] == ["C"]
    rows = molecules(folder)
    assert rows["category"].to_dict() == dict.fromkeys(names[:4], "correct") | {
        "far": "outside_mass_window",
        "no peaks": base.loc[empty, "category"],
        "no query": "no_usable_spectrum",
    }
    assert record(folder, "findings")["fallbacks"] == {"no candidate": 1, "no usable spectrum": 1}
    assert warned(folder, "1 molecules of the solution have no query") and warned(folder, "1 query molecules have no")
    assert "'=1+1" in (folder / "molecules.csv").read_text(encoding="utf-8")
    scripts = [(run / "report.html").read_text(encoding="utf-8").count("<script>") for run in (folder, result_of())]
    assert scripts[0] == scripts[1]


def test_queries_of_which_none_has_a_candidate(result_of, example_tables, tmp_path):
    queries = example_tables.queries[:1].assign(precursor_mz=2500.0)
    folder = result_of(**contest(tmp_path, queries, example_tables.solution[:1]))
    assert list(guesses(folder).values()) == [["C"]]
    assert (record(folder, "metrics")["mrr"], record(folder, "metrics")["conditional_mrr"]) == (0, None)


@pytest.mark.parametrize("answer", ["not a smiles", "*C", "CCO,C1CC"])
def test_an_answer_without_a_key_is_refused_as_the_scorer_refuses_it(plan_of, result_of, tmp_path, answer):
    solution = saved(pd.DataFrame({"molecule_id": ["007"], "smiles": [answer]}), tmp_path / "solution.csv")
    with pytest.raises(InputError, match="with an InChI") as by_run:
        make(plan_of(solution=solution).prepared.solution)
    with pytest.raises(InputError) as by_scorer:
        score_submission(result_of() / "submission.csv", solution)
    assert str(by_run.value) == str(by_scorer.value)


def test_the_solution_of_other_queries_is_refused(plan_of, tmp_path):
    solution = saved(pd.DataFrame({"molecule_id": ["7"], "smiles": ["CCO"]}), tmp_path / "solution.csv")
    with pytest.raises(InputError, match="none of its ids is a query's"):
        make(plan_of(solution=solution).prepared.solution)


def test_fixed_lists_are_the_whole_pools(result_of, example_tables, tmp_path):
    solution = example_tables.solution.query("novelty_class < 3")[["molecule_id", "smiles"]]
    listed, without_answer, unlisted = solution[:4], *solution["molecule_id"][4:6]
    decoys = solution[:5].assign(smiles="CCCCO")
    folder = result_of(
        candidates=saved(pd.concat([listed, decoys, decoys.assign(smiles="OCCCC")]), tmp_path / "lists.csv")
    )
    rows = molecules(folder)
    assert rows.loc[listed["molecule_id"], "pool_size"].tolist() == [2] * 4
    assert rows.loc[listed["molecule_id"], "rank"].notna().all()
    assert guesses(folder)[without_answer] == ["CCCCO"] and guesses(folder)[unlisted] == ["C"]
    assert rows.loc[without_answer, "category"] == "not_in_pool"


def test_search_settings_are_compared(plan_of):
    searches = {"usual": {}, "coarse": {"tolerance_da": 0.3}}
    folder = make(plan_of(compared_searches=searches).compared_searches())
    assert record(folder, "comparison")["format_version"] == 1
    assert "coarse" in (folder / "comparison.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_search_settings_are_compared_on_the_panel_without_answers(plan_of):
    step = plan_of(compared_searches={"usual": {}, "short": {"top_analogs": 3}}, solution=None).compared_searches()
    assert step.fields["purpose"] == "report" and "short" in (make(step) / "comparison.json").read_text()


@pytest.mark.slow
def test_a_prior_is_shown_alone_and_warned_of(result_of):
    folder = result_of(prior={"column": "citations", "weight": 1000}, routing=False)
    rows = molecules(folder)
    assert (rows["reciprocal_rank"] == rows["prior_reciprocal_rank"]).mean() > 0.9
    assert warned(folder, "uses a prior") and record(result_of(), "metrics")["prior_mrr"] is None


@pytest.mark.slow
def test_the_plain_inchikey_keeps_tautomers_apart(result_of, example):
    folder = result_of(identity="inchikey14")
    assert_agrees_with_the_scorer(folder, example / "solution.csv", identity="inchikey14")
    assert check_submission(folder / "submission.csv", identity="inchikey14").wasted == []
    assert record(folder, "run")["identity"] == "inchikey14"


@pytest.mark.slow
def test_matchms_rescores_the_hits(result_of):
    folder = result_of(methods={"a": {"search": {"rescore": "CosineGreedy", "top_analogs": 3}}})
    rescored, plain = (
        molecules(run).query("novelty_class == 1")["library_similarity"] for run in (folder, result_of())
    )
    assert rescored.corr(plain) > 0.5 and (rescored - plain).abs().max() > 0.02


@pytest.mark.slow
def test_a_method_may_clean_peaks_its_own_way(result_of):
    """With so few peaks, spectra become copies that the panel had no reason to mask."""
    folder = result_of(methods={"a": {"peaks": {"max_peaks": 1}}})
    assert record(folder, "metrics")["n"] == 60


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["mgf", "msp"])
def test_text_files_give_the_submission_that_parquet_gives(method_of, example, tmp_path, suffix):
    files = {"library": tmp_path / f"train.{suffix}", "queries": tmp_path / f"test.{suffix}"}
    for role, path in files.items():
        write_spectra(read_spectra(example / f"{path.stem}.parquet", role=role, on_skip=ignore), path)
    fixed = {"threshold": 0.6, "pool": {"sizes": 100, "tolerances_ppm": 15}}
    assert submission(method_of(**files, **fixed, **SAME_PANELS)) == submission(method_of(**fixed))


def assert_curves_are_read_at_the_used_threshold(findings):
    for curve in findings["threshold_curves"]:
        place = curve["thresholds"].index(findings["fit"]["threshold"])
        assert curve["mrr_at_used"] == pytest.approx(curve["mrr"][place])


def test_every_curve_is_read_at_the_threshold_that_was_used(result_of):
    findings = record(result_of(), "findings")
    assert_curves_are_read_at_the_used_threshold(findings)
    assert (findings["doubts"], findings["mismatch_target"]) == ([], "queries")


def test_a_frozen_model_does_not_pass_off_its_fit_as_the_queries(method_of, result_of):
    stored = record(result_of(), "findings")["fit"]["threshold"]
    folder = result_of(model=make(method_of().model), panel={"mix": [0.98, 0.01, 0.01]})
    findings = record(folder, "findings")
    assert findings["fit"]["threshold"] != stored
    assert_curves_are_read_at_the_used_threshold(findings)
    assert "Not your queries." in (folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("without", [(), ("queries", "solution")])
def test_a_scorer_that_memorised_the_library_is_not_trusted(result_of, example, tmp_path, without):
    (tmp_path / "listed.smi").write_text("CCCCCCCl\n")
    (tmp_path / "model.py").write_text(MEMORISER.format(library=str(example / "train.parquet")))
    method = {"scorer": f"{tmp_path / 'model.py'}:score", "training_structures": str(tmp_path / "listed.smi")}
    folder = result_of(methods={"theirs": method}, **dict.fromkeys(without))
    assert "seems to have memorised" in record(folder, "findings")["doubts"][0]
    for name in ("summary.txt", "report.html"):
        assert "This score cannot be trusted" in (folder / name).read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_fused_scorer_is_not_doubted_for_what_the_built_in_ranker_knows(result_of, tmp_path):
    (tmp_path / "model.py").write_text("def score(spectra, candidates):\n    return [0.0] * len(candidates)\n")
    folder = result_of(methods={"theirs": {"scorer": f"{tmp_path / 'model.py'}:score", "fuse": 1}})
    assert record(folder, "findings")["doubts"] == []


def test_a_panel_tells_the_check_of_memorising_where_peaks_were_added(method_of, result_of):
    changes = {"queries": None, "solution": None}
    judged = pd.read_parquet(make(method_of(**changes)._reported()["assessment"]) / "molecules.parquet")
    assert judged["has_added_peaks"].dtype == bool
    assert "has_added_peaks" not in molecules(result_of(**changes))
