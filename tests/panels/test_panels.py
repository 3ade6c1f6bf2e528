from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from runs import molecules, record, saved, table, warned

from casmi_eval.chem.identity.keys import structure_key
from casmi_eval.chem.identity.skeletons import scaffold_hash
from casmi_eval.engine.local import finished, make
from casmi_eval.library.folds import Folds
from casmi_eval.library.library import Library
from casmi_eval.panels.building import PanelSettings, build_panels
from casmi_eval.panels.tables import read_answers
from casmi_eval.queries.query_set import NO_MODEL, QuerySet
from casmi_eval.search.masked import SourceFolders
from casmi_eval.support.errors import InputError

NO_QUERIES = {"queries": None, "solution": None}


def opened(plan):
    folder, sources = make(plan.prepared.panel), plan.prepared.sources(plan.config)
    library, answers, queries = (
        Library(make(sources.catalog), make(sources.index)),
        read_answers(folder),
        QuerySet.load(folder),
    )
    numbers = {text: number for number, text in enumerate(library.structures["smiles"])}
    members = []
    for query in queries:
        row = answers.loc[query.molecule]
        visible = library.visible_spectra_of(np.array([numbers[row["smiles"]]]), query.mask(library))
        source = queries.spectra["source"][query.rows[0]].as_py()
        members.append(SimpleNamespace(**row, query=query, source=source, references=library.spectra.iloc[visible]))
    return SimpleNamespace(
        library=library, answers=answers, queries=queries, members=members, notes=record(folder, "notes")
    )


@pytest.fixture(scope="module")
def panel(plan_of):
    return opened(plan_of())


def counts(answers, purpose):
    return [int(((answers["purpose"] == purpose) & (answers["novelty_class"] == number)).sum()) for number in (1, 2, 3)]


def test_the_classes_come_in_the_mix(panel):
    assert counts(panel.answers, "report") == counts(panel.answers, "unmatched") == [8, 18, 4]
    assert counts(panel.answers, "tune") == [15, 36, 9] and panel.notes["warnings"] == []


def test_reported_keys_occur_once_and_are_never_fitted_on(panel):
    keys = panel.answers["smiles"].map(structure_key).groupby(panel.answers["purpose"])
    assert keys.get_group("report").is_unique
    assert set(keys.get_group("tune")).isdisjoint({*keys.get_group("report"), *keys.get_group("unmatched")})


def sealed_panel(plan, folder):
    prepared, config = plan.prepared, plan.config
    sources = prepared.sources(config)
    shared = {name: getattr(config, name) for name in ("panel", "pool", "peaks", "mz_offsets", "identity", "seed")}
    build_panels(
        folder,
        library=[finished(file, 1) for file in prepared.library],
        sources=SourceFolders(
            catalog=make(sources.catalog), index=make(sources.index), database=[make(own) for own in sources.database]
        ),
        folds=make(prepared.folds),
        like=make(prepared.tune_like),
        settings=PanelSettings(**shared, sealed=True),
    )
    return read_answers(folder)


def test_sealed_keys_are_only_in_a_panel_of_their_own(panel, plan_of, tmp_path):
    folds = Folds(make(plan_of().prepared.folds), panel.library)
    sealed = set(panel.library.structures["smiles"][folds.sealed])
    assert folds.reported[folds.sealed].all() and 0.2 < len(sealed) / folds.reported.sum() < 0.45
    assert sealed.isdisjoint(panel.answers["smiles"])
    answers = sealed_panel(plan_of(), tmp_path)
    assert set(answers["purpose"]) == {"report"} and set(answers["novelty_class"]) == {1, 2, 3}
    assert set(answers["smiles"]) <= sealed and answers["smiles"].is_unique


def test_each_class_is_masked_as_it_should_be(panel, plan_of, method_of):
    folds = Folds(make(plan_of().prepared.folds), panel.library)
    pool = pd.read_parquet(make(method_of().steps.sets.panel.pools[0]) / "pool.parquet")
    for member in panel.members:
        own = pool[(pool["molecule"] == member.query.molecule)]
        own = own[own["smiles"].map(structure_key) == structure_key(member.smiles)]
        if member.novelty_class == 1:
            assert len(member.references) and member.source not in set(member.references["source"])
        else:
            assert member.references.empty
        if member.novelty_class == 2:
            assert own[["in_database", "structure"]].to_numpy().tolist() == [[True, -1]]
        assert len(own) == (member.novelty_class < 3)
        assert member.query.model != NO_MODEL
        assert not folds.seen_by(member.query.model, member.query.mask(panel.library)).any()


def test_a_panel_query_carries_no_label(panel):
    assert {panel.queries.spectra[name].null_count for name in ("smiles", "name")} == {len(panel.queries.spectra)}
    assert not panel.answers.query("purpose == 'report'")["novelty_class"].is_monotonic_increasing


def test_matching_reduces_the_mismatch(plan_of):
    """The panel is small enough to leave a choice among the example's 50 or so reported keys that are not sealed."""
    panel = opened(plan_of(panel={"size": 20, "fit_size": 8}))
    rows = pd.DataFrame(panel.notes["mismatch"]).set_index("variable")
    assert rows.loc["instrument", "matched"] < rows.loc["instrument", "unmatched"] / 4
    assert rows["matched"].sum() < rows["unmatched"].sum()


def test_training_molecules_only_add_to_the_panels(plan_of):
    plain, trained = (
        opened(plan_of(panel={"size": 8, "fit_size": 40}, ranker=ranker)) for ranker in ("untrained", "learned")
    )
    assert counts(plain.answers, "train") == [0, 0, 0]
    assert [counts(trained.answers, purpose) for purpose in ("calibrate", "train")] == [[3, 10, 10], [3, 7, 0]]
    kept = trained.queries.for_purpose("report", "tune", "unmatched", "calibrate")
    assert kept.molecules.to_pylist() == plain.queries.molecules.to_pylist()
    assert kept.spectra["mzs"].to_pylist() == plain.queries.spectra["mzs"].to_pylist()


def test_the_panel_follows_tune_like(plan_of, example_tables, tmp_path):
    like = example_tables.queries.query("ionization_mode == 'negative'").assign(instrument_type="Orbitrap")
    spectra = (
        opened(plan_of(tune_like=saved(like, tmp_path / "like.parquet"), panel={"size": 10}))
        .queries.for_purpose("tune")
        .spectra
    )
    assert (spectra["polarity"].to_numpy() < 0).mean() > 0.9
    assert spectra["source"].to_pandas().str.contains("orbitrap").mean() > 0.9


def test_a_mix_that_cannot_be_filled_is_warned_of(plan_of):
    panel = opened(plan_of(panel={"mix": [90, 10, 0], "size": 500, "fit_size": 5, "match": False}))
    assert counts(panel.answers, "report")[2] == 0 and counts(panel.answers, "unmatched") == [0, 0, 0]
    assert "could not fill the class mix" in panel.notes["warnings"][0]


def test_a_scaffold_split_hides_the_whole_scaffold(plan_of):
    plan = plan_of(panel={"split": "scaffold", "match": False})
    panel = opened(plan)
    scaffolds = panel.library.structures["smiles"].map(scaffold_hash)
    for member in panel.members:
        if member.novelty_class > 1:
            assert set(scaffolds.index[scaffolds == scaffold_hash(member.smiles)]) <= set(
                member.query.hidden_structures
            )
    used = panel.answers["smiles"].map(scaffold_hash).groupby(panel.answers["purpose"]).agg(set)
    assert used["tune"].isdisjoint(used["report"])
    # One exported library cannot hide a scaffold from one query alone, so some lose their class.
    folder = make(plan.exported_panel())
    solution, labels = (
        pd.read_csv(folder / "solution.csv"),
        pd.read_parquet(folder / "train.parquet")["normalized_smiles"],
    )
    assert solution["smiles"].isin(labels).equals(solution["novelty_class"] == 1)


def test_one_source_falls_back_to_its_other_spectra(plan_of, example_tables, tmp_path):
    library = saved(example_tables.library[:500].assign(ingest_lib="only"), tmp_path / "train.parquet")
    plan = plan_of(library=library, panel={"size": 8, "fit_size": 8, "match": False})
    panel = opened(plan)
    first = [member for member in panel.members if member.novelty_class == 1]
    assert first and all(len(member.references) for member in first)
    assert "far easier than real class 1" in panel.notes["warnings"][0]
    audit = record(make(plan.methods["default"].steps.fit.policy.fields["audit"]), "audit")
    assert audit["leaks"] == [] and audit["leak_checks"]["same_source_reference"] != "checked"


def test_copies_are_masked_under_any_label_or_source(plan_of, example_tables, tmp_path):
    """Every spectrum is there again: once as ethanol, and once as republished by another library."""
    rows = example_tables.library
    rows = rows[rows["inchikey14"].isin(sorted(set(rows["inchikey14"].dropna()))[:80])]
    copies = [rows.assign(normalized_smiles="CCO"), rows.assign(ingest_lib="mirror of " + rows["ingest_lib"])]
    library = saved(pd.concat([rows, *copies]), tmp_path / "train.parquet")
    plan = plan_of(library=library, panel={"size": 12, "fit_size": 12, "match": False})
    panel = opened(plan)
    assert {member.novelty_class for member in panel.members} == {1, 2, 3}
    for member in panel.members:
        assert "CCO" in set(
            panel.library.structures["smiles"].iloc[panel.library.structure_of[member.query.hidden_spectra]]
        )
        assert not member.references["source"].str.endswith(member.source.removeprefix("mirror of ")).any()
    assert record(make(plan.methods["default"].steps.fit.policy.fields["audit"]), "audit")["leaks"] == []


def test_an_offset_corrects_panel_queries_once(plan_of, example_tables, tmp_path):
    rows, small = example_tables.library[:300], {"size": 8, "fit_size": 8, "match": False}
    shifted = rows.assign(ms2_mzs=rows["ms2_mzs"] + 0.05)
    plain = opened(plan_of(library=saved(rows, tmp_path / "plain.parquet"), panel=small))
    offsets = dict.fromkeys(rows["ingest_lib"], -0.05)
    corrected = opened(plan_of(library=saved(shifted, tmp_path / "shifted.parquet"), panel=small, mz_offsets=offsets))
    first, second = (np.concatenate(panel.queries.spectra["mzs"].to_pylist()) for panel in (plain, corrected))
    assert second == pytest.approx(first, abs=1e-4)
    assert corrected.library.index.spectra.mz == pytest.approx(plain.library.index.spectra.mz, abs=1e-4)


def test_without_queries_the_panel_is_scored(result_of, panel):
    folder = result_of(**NO_QUERIES, tune_like="example:test.parquet")
    rows = molecules(folder)
    assert record(folder, "run")["scored_on"] == "panel"
    assert set(rows.index) == set(table(folder / "submission.csv")["molecule_id"]) and len(rows) == 30
    assert set(rows.query("novelty_class == 3")["category"]) == {"not_in_database"}
    assert rows.query("novelty_class < 3")["rank"].notna().all()


@pytest.mark.slow
def test_a_library_alone_is_scored_with_a_warning(result_of):
    folder = result_of(**NO_QUERIES, structures=None)
    assert warned(folder, "unrealistically easy") and set(molecules(folder)["novelty_class"]) == {1, 2, 3}
    assert set(molecules(folder).query("novelty_class == 3")["category"]) == {"not_in_database"}


def test_a_library_too_small_for_any_panel_says_so(plan_of, example_tables, tmp_path):
    plan = plan_of(
        **NO_QUERIES, library=saved(example_tables.library[:3].assign(precursor_mz=900.0), tmp_path / "train.parquet")
    )
    for step in (plan.methods["default"].ranking, plan.exported_panel()):
        with pytest.raises(InputError, match="too small to hold out a panel"):
            make(step)


def test_the_exported_panel_holds_no_answer_that_it_should_hide(plan_of, panel):
    folder = make(plan_of().exported_panel())
    solution = table(folder / "solution.csv")
    keys = solution["smiles"].map(structure_key)
    trained = pd.read_parquet(folder / "train.parquet")["normalized_smiles"].drop_duplicates().map(structure_key)
    listed = table(folder / "structures.csv.gz")["canonical_smiles"].map(structure_key)
    assert keys.isin(trained).equals(solution["novelty_class"] == 1)
    assert (
        keys[solution["novelty_class"] == 2].isin(listed).all()
        and not keys[solution["novelty_class"] == 3].isin(listed).any()
    )
    assert set(pd.read_parquet(folder / "test.parquet")["molecule_id"]) == set(solution["molecule_id"])


@pytest.mark.slow
def test_a_contest_on_the_exported_panel_finds_no_leak(plan_of, result_of):
    files = {
        "library": "train.parquet",
        "queries": "test.parquet",
        "solution": "solution.csv",
        "structures": "structures.csv.gz",
    }
    folder = result_of(data_dir=make(plan_of().exported_panel()), **files)
    assert record(folder, "findings")["leaks"] == [] and record(folder, "metrics")["recall"] == pytest.approx(26 / 30)
