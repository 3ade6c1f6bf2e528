import pandas as pd
from made_up_formulas import made_up, queries_of

from casmi_eval.chem.describe import describe_batch
from casmi_eval.engine.local import make
from casmi_eval.fragments.formulas.mass_error import MassError
from casmi_eval.fragments.formulas.model import FormulaModel
from casmi_eval.fragments.formulas.steps import FORMULAS_FILE, enumerate_formulas, rank_formulas, train_formulas
from casmi_eval.search.masked import SourceFolders
from casmi_eval.settings import Peaks, Pool


def run(step, out, **arguments):
    out.mkdir(parents=True)
    step(out, pool=Pool(), **arguments)
    return out


def shards_of(queries, count, folder):
    return [
        run(enumerate_formulas, folder / str(number), queries=queries, peaks=Peaks(), shard=(number, count))
        for number in range(count)
    ]


def test_shards_change_nothing(tmp_path):
    queries_of(*(spectrum for _, spectrum in made_up(4, 0))).save(tmp_path)
    tables, model = [], tmp_path / "model"
    model.mkdir()
    FormulaModel.untrained().save(model)
    for count in (1, 5):
        listed = shards_of(tmp_path, count, tmp_path / f"listed{count}")
        out = run(
            rank_formulas,
            tmp_path / f"ranked{count}",
            queries=tmp_path,
            listed=listed,
            model=model,
            follows_the_batch=True,
        )
        tables.append(pd.read_parquet(out / FORMULAS_FILE))
    pd.testing.assert_frame_equal(*tables, check_exact=True)
    assert tables[0]["molecule"].nunique() == 4


def test_the_examples_panel_is_too_small_to_train_on_but_its_formulas_are_found(plan_of, tmp_path):
    plan = plan_of()
    panel, sources = make(plan.prepared.panel), plan.prepared.sources(plan.config)
    folders = SourceFolders(
        catalog=make(sources.catalog), index=make(sources.index), database=[make(each) for each in sources.database]
    )
    listed = shards_of(panel, 1, tmp_path / "listed")
    model = run(train_formulas, tmp_path / "model", panel=panel, listed=listed, sources=folders, seed=0)
    out = run(rank_formulas, tmp_path / "ranked", queries=panel, listed=listed, model=model, follows_the_batch=True)
    best = pd.read_parquet(out / FORMULAS_FILE).groupby("molecule")["formula"].first()
    answers = pd.read_parquet(panel / "answers.parquet").query("purpose == 'report'")
    assert not FormulaModel.load(model).is_trained
    assert (best.reindex(answers["molecule"]) == describe_batch(answers["smiles"].tolist())[0].formula).mean() > 0.85
    assert MassError.load(out).positive.n_molecules > 10
