"""Generation through the whole pipeline. The untrained method generates too when it is told to, and is quick."""

import shutil
from dataclasses import replace

import pandas as pd
import pytest
from runs import changed_arguments, molecules, record, rules, submission

from casmi_eval.candidates.generation.mining import mine_edits
from casmi_eval.chem.identity.keys import structure_key
from casmi_eval.engine.jobs import run_job
from casmi_eval.engine.local import make
from casmi_eval.panels.tables import read_answers
from casmi_eval.queries.query_set import QuerySet
from casmi_eval.support.errors import InputError

GENERATING = {"generate": {"keep": 8, "products": 300}}


@pytest.fixture(scope="module")
def method(method_of):
    return method_of(**GENERATING)


@pytest.fixture(scope="module")
def ranking(method):
    return pd.read_parquet(make(method.ranking) / "ranking.parquet")


def test_who_generates_by_default(method_of):
    def generates(**changes):
        return "mine_edits" in rules(method_of(**changes).ranking)

    assert generates(ranker="learned") and generates(generate=True)
    assert not (
        generates() or generates(ranker="learned", generate=False) or generates(ranker="learned", candidates=__file__)
    )
    with pytest.raises(InputError, match="whole pools"):
        generates(generate=True, candidates=__file__)
    with pytest.raises(InputError, match="Did you mean `keep`"):
        generates(generate={"kep": 3})


def test_a_generated_structure_is_new_fits_the_precursor_and_says_how_it_was_made(ranking):
    is_generated = ranking["origin"] == "generated"
    generated = ranking[is_generated]
    assert generated.groupby("molecule_id").size().max() == 8
    assert (generated["mass_error_ppm"].abs() <= 15.1).all()
    assert ranking["parent_smiles"].notna().equals(is_generated) and ranking["edit"].notna().equals(is_generated)
    keys = ranking["smiles"].map(lambda smiles: structure_key(smiles, "inchikey14"))
    assert keys.notna().all() and not ranking.assign(key=keys).duplicated(["molecule_id", "key"]).any()


def test_the_order_is_by_probability_and_leaves_the_known_ones_in_theirs(ranking, method_of):
    by_molecule = ranking.groupby("molecule_id")["probability"]
    assert (by_molecule.diff().dropna() <= 0).all() and (by_molecule.sum() <= 1 + 1e-9).all()
    assert ranking.query("rank == 1")["probability"].equals(ranking.query("rank == 1")["confidence"])
    with_and_without = [
        pd.read_parquet(make(method_of(**changes, routing=False).ranking) / "ranking.parquet")
        for changes in (GENERATING, {})
    ]
    known = [
        table.query("origin in ('library', 'database')")[["molecule_id", "smiles"]].to_numpy()
        for table in with_and_without
    ]
    assert known[0].tolist() == known[1].tolist()


def test_class_3_is_reached_honestly_and_its_misses_are_told_apart(method):
    result = make(method.result)
    class3, metrics, findings = (
        molecules(result).query("novelty_class == 3"),
        record(result, "metrics"),
        record(result, "findings"),
    )
    assert class3["rank"].notna().sum() >= 3
    assert set(class3.loc[class3["rank"].isna(), "category"]) <= {"no_seed_in_reach", "edit_not_made", "proposal_cut"}
    assert class3.loc[class3["category"] == "edit_not_made", "has_known_neighbour"].all()
    assert metrics["mrr"] == pytest.approx(metrics["recall"] * metrics["conditional_mrr"])
    assert (
        metrics["by_class"]["3"]["mrr"]
        > metrics["by_class"]["3"]["known_only_mrr"]
        == metrics["by_class"]["3"]["control_mrr"]
        == 0
    )
    assert metrics["by_class"]["2"]["mrr"] <= metrics["by_class"]["2"]["known_only_mrr"]
    assert findings["leaks"] == [] and findings["leak_checks"]["generated_from_the_answer"] == "checked"


def test_a_frozen_model_generates_the_same(method, method_of):
    assert submission(method_of(model=make(method.model))) == submission(method)


def audit_with(method, tmp_path, **changes):
    job = method.steps.fit.policy.fields["audit"].job
    arguments = changed_arguments(job, **changes)
    run_job(replace(job, out=str(tmp_path / "out" / "audit-0-0"), arguments=arguments, log=None), 1)


def test_edits_that_were_mined_from_an_answer_stop_the_run(method, tmp_path):
    make(method.ranking)
    step, panel = method.steps.sets.generation.edits, tmp_path / "panel"
    panel.mkdir()
    queries = QuerySet.load(step.fields["panel"].folder)
    queries.for_purpose("tune", "calibrate", "train").save(panel)  # The reported molecules' masks are forgotten.
    (tmp_path / "edits").mkdir()
    database = [shard.folder for shard in step.fields["database"]]
    mine_edits(tmp_path / "edits", catalog=step.fields["catalog"].folder, database=database, panel=panel, tables=[])
    with pytest.raises(InputError, match="generated_from_the_answer: the edits were mined from it"):
        audit_with(method, tmp_path, edits=str(tmp_path / "edits"))


def test_an_answer_that_was_a_seed_stops_the_run(method, tmp_path):
    make(method.ranking)
    folder = shutil.copytree(method.steps.sets.panel.pools[0].folder, tmp_path / "pool")
    pool, answers = pd.read_parquet(folder / "pool.parquet"), read_answers(method.prepared.panel.folder)
    row = pool[(pool["origin"] == "generated") & (pool["molecule"].map(answers["novelty_class"]) == 3)].index[0]
    pool.loc[row, "parent_smiles"] = answers.loc[pool.loc[row, "molecule"], "smiles"]
    pool.to_parquet(folder / "pool.parquet")
    with pytest.raises(InputError, match="generated_from_the_answer: it was itself a seed"):
        audit_with(method, tmp_path, pools=[str(folder)])


def test_a_users_table_adds_its_edits(plan_of, tmp_path):
    (tmp_path / "edits.csv").write_text("name,from,to\npentafluorosulfanyl,*[H],FS(F)(F)(F)(F)*\n")
    plan = plan_of(generate={"edits": str(tmp_path / "edits.csv")})
    names = [edit[0] for edit in record(make(plan.methods["default"].steps.sets.generation.edits), "edits")]
    assert {"add pentafluorosulfanyl", "remove pentafluorosulfanyl", "add hydroxyl"} <= set(names)


@pytest.mark.slow
def test_shards_and_threads_change_nothing(method, method_of):
    assert submission(method_of(**GENERATING, shards=3), threads=2) == submission(method)
