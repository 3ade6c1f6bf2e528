import json

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from bundles import without_wheels
from runs import contest, guesses, molecules, new_rules, record, rules, saved, submission, table, warned

from casmi_eval.bundle import submit
from casmi_eval.engine.local import make
from casmi_eval.filters.counts import read_counts
from casmi_eval.library.library import LibraryFolders
from casmi_eval.panels.audit import AuditSettings, TrainedParts, audit_leaks
from casmi_eval.predictor.predictor import Predictor
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.search.copies import find_repeats
from casmi_eval.settings import Peaks
from casmi_eval.support.errors import InputError

HIGHEST_MZ = 330
DROPPING = "require_precursor_below_mz"
FILTERS = ["require_valid_annotation", {DROPPING: {"max_mz": HIGHEST_MZ}}, {"select_by_mz": {"mz_from": 60}}]
ON_A_PANEL = {"queries": None, "solution": None}


def folders_of(method):
    return LibraryFolders(catalog=make(method.steps.sources.catalog), index=make(method.steps.sources.index))


def library_of(method):
    return folders_of(method).open_library()


def test_filters_change_no_panel_and_methods_that_agree_share_them(plan_of, method_of):
    methods = {"first": {}, "cleaner": {"peaks": {"max_peaks": 9}}, "plain": {"filters": []}}
    plan = plan_of(filters=FILTERS, methods=methods)
    first, cleaner, plain = (method.result for method in plan.methods.values())
    assert plan.prepared.panel.folder == method_of().prepared.panel.folder
    assert new_rules(first, cleaner).isdisjoint({"filter_library", "filter_queries"})
    assert "filter_library" in rules(first) and not any(rule.startswith("filter") for rule in rules(plain))


def test_a_dropped_library_spectrum_keeps_its_number_under_any_sharding(method_of, example_tables, tmp_path):
    spectra = example_tables.library[::10].copy()
    spectra.iloc[3, spectra.columns.get_loc("normalized_smiles")] = "no structure"
    files = [saved(spectra[:40], tmp_path / "first.parquet"), saved(spectra[40:], tmp_path / "second.parquet")]
    whole, sharded = (method_of(library=files, filters=FILTERS, shards=shards) for shards in (1, 2))
    plain, filtered = library_of(method_of(library=files)), library_of(whole)
    numbered = ["file", "place", "structure", "source"]
    assert filtered.spectra[numbered].equals(plain.spectra[numbered])
    is_heavy = plain.index.spectra.precursor_mz > HIGHEST_MZ + 1
    assert is_heavy.any() and not filtered.index.n_peaks[is_heavy].any()
    assert filtered.index.spectra.mz.min() >= 60 > plain.index.spectra.mz.min()
    assert np.array_equal(library_of(sharded).index.spectra.mz, filtered.index.spectra.mz)
    counts = [read_counts(map(make, each.prepared.filtered_library(each.method))) for each in (whole, sharded)]
    assert counts[0] == counts[1] and counts[0][0]["seen"] == len(plain.spectra) == len(spectra) - 1


def test_filters_that_leave_no_library_are_named(method_of, example_tables, tmp_path):
    files = saved(example_tables.library[:20], tmp_path / "few.parquet")
    with pytest.raises(InputError, match=f"after `filters`.* {DROPPING} dropped 20"):
        library_of(method_of(library=files, filters={DROPPING: {"max_mz": 20}}))


@pytest.mark.slow
def test_a_query_that_loses_its_spectra_is_a_miss_and_every_loss_is_told(result_of, example_tables):
    folder, plain = result_of(filters=FILTERS), result_of()
    is_dropped = example_tables.queries["precursor_mz"] > HIGHEST_MZ
    is_lost = is_dropped.groupby(example_tables.queries["molecule_id"]).all()
    lost = molecules(folder).loc[is_lost.index[is_lost]]
    assert len(lost) and (lost["reciprocal_rank"] == 0).all() and (lost["fallback"] == "no usable spectrum").all()
    assert guesses(folder).keys() == guesses(plain).keys() and record(folder, "metrics")["n"] == len(is_lost)
    assert record(folder, "run")["queries_digest"] == record(plain, "run")["queries_digest"]
    assert "filters" not in record(plain, "findings") | record(plain, "run")["config"]

    counts = {(row["role"], row["filter"]): row for row in record(folder, "findings")["filters"]}
    assert not counts["queries", "require_valid_annotation"]["applied"]
    skipped = table(folder / "skipped.csv").query(f"cause == 'dropped by the filter {DROPPING}'")
    assert skipped["role"].value_counts().to_dict() == {
        role: counts[role, DROPPING]["dropped"] for role in ("library", "queries")
    }
    of_queries = skipped.query("role == 'queries'")
    assert of_queries["place"].tolist() == [f"row {row + 1}" for row in np.flatnonzero(is_dropped)]
    assert of_queries["file"].str.endswith("test.parquet").all()
    summary = (folder / "summary.txt").read_text(encoding="utf-8")
    assert f"dropped {is_dropped.sum()} of {len(is_dropped)} query spectra" in summary and "library alone" in summary
    assert 'id="filters"' in (folder / "report.html").read_text(encoding="utf-8")
    assert table(folder / "annotations.csv")["no_guess_reason"].str.contains(DROPPING).sum() == len(lost)


@pytest.mark.slow
def test_a_panel_keeps_its_molecules_and_leaks_nothing_as_the_method_sees_it(method_of, result_of, tmp_path):
    method = method_of(filters=FILTERS, **ON_A_PANEL)
    own, plain = molecules(make(method.result)), molecules(result_of(**ON_A_PANEL))
    assert own["answer_smiles"].sort_index().equals(plain["answer_smiles"].sort_index())
    lost = own[own["fallback"] == "no usable spectrum"]
    assert len(lost) and (lost["reciprocal_rank"] == 0).all()

    panel = method.steps.sets.panel
    audit_leaks(
        tmp_path,
        queries=make(panel.filtered),
        answers=make(method.steps.judge.answers(panel)),
        pools=[make(pool) for pool in panel.pools],
        settings=AuditSettings(library_names=["library"], peaks=Peaks(), scored_purpose="report"),
        sources=folders_of(method),
        trained=TrainedParts(
            models=[], edits=None, training_structures=[], frozen=None, is_outside=False, is_file=False
        ),
    )
    assert record(tmp_path, "audit")["leaks"] == []


@pytest.mark.slow
def test_a_copy_that_only_filtering_shows_is_hidden_from_a_panel(method_of, example_tables, tmp_path):
    """Another source has published each measurement again, with only its four highest peaks."""
    spectra, again = example_tables.library, example_tables.library.assign(ingest_lib="republished")
    highest = [np.argsort(heights)[-4:] for heights in spectra["ms2_normalized_intensities"]]
    for name in ("ms2_mzs", "ms2_normalized_intensities"):
        again[name] = [values[peaks] for values, peaks in zip(spectra[name], highest, strict=True)]
    files = saved(pd.concat([spectra, again]), tmp_path / "twice.parquet")
    method = method_of(library=files, filters={"reduce_to_number_of_peaks": {"n_max": 4}}, **ON_A_PANEL)
    library, filtered = library_of(method), QuerySet.load(make(method.steps.sets.panel.filtered))
    peaks = filtered.cleaned(Peaks())

    def n_visible_copies(masks):
        pairs = zip(filtered, masks, strict=True)
        return sum(
            len(find_repeats(library.index, peaks, row, masked.mask(library)))
            for own, masked in pairs
            for row in own.rows
        )

    assert n_visible_copies(QuerySet.load(make(method.prepared.panel))) > 0
    assert n_visible_copies(filtered) == 0


@pytest.mark.slow
def test_a_frozen_model_keeps_its_filters_in_a_run_and_in_python(method_of, example_config, example):
    fitted = method_of(filters=FILTERS)
    model = make(fitted.model)
    assert submission(method_of(model=model)) == submission(fitted) != submission(method_of())
    for folder, filters in ((model, FILTERS[1:]), (make(method_of().model), FILTERS)):
        with pytest.raises(InputError, match="`filters` differs from that of the model"):
            method_of(model=folder, filters=filters)

    inputs = {key: example_config[key] for key in ("library", "structures")}
    with pytest.warns(UserWarning, match=f"dropped by the filter {DROPPING}|simulated"):
        predictor = Predictor(**inputs, model=model, config={"work_dir": example_config["work_dir"]})
        predictions = predictor.predict(example / "test.parquet")
    assert dict(predictions.submission.to_numpy()) == {
        name: ";".join(own) for name, own in guesses(make(fitted.ranking)).items()
    }
    assert predictions.filters == json.loads((make(fitted.steps.sets.submitted.filtered) / "filters.json").read_bytes())


@pytest.mark.slow
def test_an_outside_model_is_trained_and_called_on_filtered_spectra(method_of):
    commands = {"train_command": "train {library} {model}", "score_command": "score {model} {input} {output}"}
    method = method_of(filters=FILTERS, methods={"own": commands})
    steps = list(method.result.lineage())
    libraries = [step for step in steps if step.rule == "training_library"]
    called_on = [step.fields["queries"] for step in steps if step.rule == "outside_evidence"]
    tables = [pq.read_table(make(step) / "train.parquet").rename_columns({"ms2_mzs": "mzs"}) for step in libraries]
    tables += [QuerySet.load(make(step)).spectra for step in called_on]
    assert len(libraries) == len(called_on) == 2
    for spectra in tables:
        assert spectra["precursor_mz"].to_numpy().max() <= HIGHEST_MZ
        assert np.concatenate(spectra["mzs"].to_pylist()).min() >= 60


@pytest.mark.slow
def test_queries_that_all_lose_their_spectra_are_all_missed(result_of, example_tables, tmp_path):
    spectra, solution = example_tables.queries, example_tables.solution
    heavy = spectra[spectra.groupby("molecule_id")["precursor_mz"].transform("min") > HIGHEST_MZ]
    answers = solution[solution["molecule_id"].isin(heavy["molecule_id"])]
    folder = result_of(filters=FILTERS, **contest(tmp_path, heavy, answers))
    assert (record(folder, "metrics")["n"], record(folder, "metrics")["mrr"]) == (len(answers), 0)
    assert warned(folder, f"{DROPPING} dropped {len(heavy)} of {len(heavy)} query spectra")


@pytest.mark.slow
def test_a_bundle_filters_its_queries_as_the_run_does(plan_of, method_of, example, tmp_path, capsys):
    bundle = without_wheels(plan_of(filters=FILTERS), tmp_path / "bundle")
    assert submit.main(str(bundle), str(tmp_path / "submission.csv"), str(example / "test.parquet")) == 0
    assert (tmp_path / "submission.csv").read_bytes() == submission(method_of(filters=FILTERS))
    assert "Filters dropped" in capsys.readouterr().out
