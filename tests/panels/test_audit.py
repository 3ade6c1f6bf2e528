"""Each leak is planted in a user's queries, where it is a warning, and in a panel, where it stops the run."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from runs import changed_arguments, contest, record, saved

from casmi_eval.chem.identity.keys import structure_key
from casmi_eval.engine.jobs import run_job
from casmi_eval.engine.local import make
from casmi_eval.evidence.training import model_folder
from casmi_eval.library.library import Library
from casmi_eval.panels.audit import KINDS
from casmi_eval.panels.tables import read_answers
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.report.result.advice import LEAKS
from casmi_eval.support.arrays import save_arrays
from casmi_eval.support.errors import InputError

# One key under the contest's rule, and two InChIKeys.
KETONE, ENOL = "CC(=O)CC(=O)c1ccccc1", "CC(O)=CC(=O)c1ccccc1"


def leaks(folder, name="findings"):
    return {(leak["kind"], leak["molecule_id"]) for leak in record(folder, name)["leaks"]}


def test_leaks_in_queries_are_warnings_at_the_top_of_the_report(result_of, example_tables, tmp_path):
    library, queries, solution = example_tables.library, example_tables.queries, example_tables.solution
    listed = set(example_tables.structures["canonical_smiles"])
    unlisted = next(text for text in library["normalized_smiles"] if text not in listed)
    first, second = (solution.query(f"novelty_class == {number}") for number in (1, 2))
    known = first.iloc[0]
    source = library.loc[library["normalized_smiles"] == known["smiles"], "ingest_lib"].iloc[0]
    copy = library.query("num_peaks > 15").iloc[[0]]
    blurred = copy["ms2_normalized_intensities"].map(lambda heights: heights * np.resize([1, 0.97], len(heights)))
    own = library[library["normalized_smiles"] == unlisted].iloc[[0]]
    spectra = [
        copy.assign(molecule_id="copy", ms2_normalized_intensities=blurred, ingest_lib="mine"),
        own.assign(molecule_id="held out", ms2_mzs=own["ms2_mzs"] - 3, ingest_lib="mine"),
        queries[queries["molecule_id"] == known["molecule_id"]].assign(molecule_id="same source", ingest_lib=source),
        queries[queries["molecule_id"] == second.iloc[0, 0]].assign(molecule_id="trained", ingest_lib="mine"),
        queries[queries["molecule_id"] == second.iloc[1, 0]].assign(molecule_id="clean", ingest_lib="mine"),
    ]
    answers = pd.DataFrame(
        [
            ("copy", copy["normalized_smiles"].iloc[0], 1),
            ("held out", unlisted, 2),
            ("same source", known["smiles"], 1),
            ("trained", second.iloc[0, 1], 2),
            ("clean", second.iloc[1, 1], 2),
        ],
        columns=solution.columns,
    )
    training = saved(pd.DataFrame({"smiles": [second.iloc[0, 1], known["smiles"], "junk"]}), tmp_path / "seen.csv")
    table = pd.concat(spectra)[[*queries.columns, "ingest_lib"]].assign(spectrum_id=None)
    folder = result_of(**contest(tmp_path, table, answers), methods={"a": {"training_structures": training}})
    assert leaks(folder) == {
        ("query_in_library", "copy"),
        ("tautomer_twin", "held out"),
        ("candidate_only_because_held_out", "held out"),
        ("same_source_reference", "same source"),
        ("seen_in_training", "trained"),
    }
    top = (folder / "report.html").read_text(encoding="utf-8").split('class="headline"')[0]
    assert top.count("Leak: the score may be too high") == len(leaks(folder))
    assert set(KINDS) == set(LEAKS)
    assert "4 molecules leak" in (folder / "summary.txt").read_text(encoding="utf-8")
    assert "training_structures" in {row["role"] for row in record(folder, "findings")["skipped"]}


def test_a_tautomer_is_found_without_a_stated_class(method_of, example_tables, tmp_path):
    assert structure_key(KETONE) == structure_key(ENOL) != structure_key(ENOL, "inchikey14")
    library = saved(example_tables.library[:2].assign(normalized_smiles=[ENOL, "CCO"]), tmp_path / "train.parquet")
    queries = example_tables.queries[:2].assign(molecule_id=["twin", "same"])
    answers = pd.DataFrame({"molecule_id": ["twin", "same"], "smiles": [KETONE, "OCC"]})
    audit = make(method_of(library=library, **contest(tmp_path, queries, answers)).result.fields["audit"])
    assert leaks(audit, "audit") == {("tautomer_twin", "twin")}  # although its derived class is 1
    assert record(audit, "audit")["leak_checks"]["candidate_only_because_held_out"] != "checked"


@pytest.fixture
def planted(method_of, tmp_path):
    """Audit a copy of the panel, in which `change` has altered the masks of one molecule of the class."""
    step = method_of().steps.fit.policy.fields["audit"]
    make(step)
    original = step.fields["queries"].folder
    library = Library(step.fields["catalog"].folder, step.fields["index"].folder)

    def audit(novelty_class, change, **arguments):
        panel = shutil.copytree(original, tmp_path / "panel")
        queries, answers = QuerySet.load(panel), read_answers(panel, "report")
        rows = queries.molecules.to_pylist()
        # One that has spectra beside the query's, which a hole can show.
        n_others = pd.Series([len(query.mask(library)) - len(query.rows) for query in queries])
        is_chosen = (answers["novelty_class"] == novelty_class) & (answers["purpose"] == "report")
        molecule = n_others[answers.index[is_chosen]].idxmax()
        rows[molecule] |= change(rows[molecule], queries.where(np.arange(len(rows)) == molecule), library)
        QuerySet.of(rows, queries.spectra).save(panel)
        changed = changed_arguments(step.job, queries=str(panel), **arguments)
        run_job(
            replace(step.job, out=str(tmp_path / "out" / "audit-0-0"), arguments=changed, log=None),
            1,
        )

    return audit


def only_the_query(row, own, library):
    places = library.spectra["place"].isin(own.spectra["place"].to_pylist())
    return {"hidden_structures": [], "hidden_spectra": np.flatnonzero(places).tolist()}


@pytest.mark.parametrize(
    ("novelty_class", "change", "kind"),
    [
        (1, lambda *_: {"hidden_spectra": []}, "query_in_library"),
        (2, only_the_query, "tautomer_twin"),
        (1, only_the_query, "same_source_reference"),
    ],
)
def test_a_hole_in_a_panels_mask_stops_the_run(planted, novelty_class, change, kind):
    with pytest.raises(InputError, match=rf"the panel leaks.*First: report_\w+, {kind}"):
        planted(novelty_class, change)


def test_an_answer_that_only_the_library_offers_stops_the_run(planted, method_of, tmp_path):
    pool = pd.read_parquet(make(method_of().steps.sets.panel.pools[0]) / "pool.parquet")
    saved(pool.assign(in_database=False), tmp_path / "pool.parquet")
    with pytest.raises(InputError, match="candidate_only_because_held_out"):
        planted(2, lambda *_: {}, pools=[str(tmp_path)])


def test_a_fold_model_that_saw_its_molecule_stops_the_run(planted, tmp_path):
    save_arrays(model_folder(tmp_path / "models", 0), [{"seen_structures": np.arange(1000)}])
    with pytest.raises(InputError, match=r"seen_in_training.*This is a bug"):
        planted(2, lambda *_: {"model": 0}, models=[str(tmp_path / "models")])


def test_an_outside_model_trained_on_the_library(method_of, example_tables, tmp_path):
    labels = example_tables.library[["normalized_smiles"]].drop_duplicates().set_axis(["smiles"], axis=1)
    same = {
        "solution": None,
        "tune_like": "example:test.parquet",
        "methods": {"a": {"training_structures": saved(labels, tmp_path / "seen.csv")}},
    }
    with pytest.raises(InputError, match=r"leaks, in 22 places.*Train the outside model on the exported panel"):
        make(method_of(queries=None, **same).result.fields["audit"])
    # With queries the panel is only an estimate, and the submission is still wanted.
    assert len(leaks(make(method_of(**same).result.fields["audit"]), "audit")) == 22


def test_nothing_is_fitted_before_the_panel_is_audited(method_of):
    method = method_of(ranker="learned")
    for step in (method.steps.fit.fitted.ranker, method.steps.fit.policy):
        assert "audit_panel" in {before.rule for before in step.before}
