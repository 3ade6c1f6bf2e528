"""A Python scorer's options, its trained model and its view of the library."""

from pathlib import Path

import pandas as pd
import pytest
from runs import molecules, record

from casmi_eval.engine.local import make
from casmi_eval.support.errors import InputError

SEARCH = """
import numpy as np


def shared_peaks(first, second, tolerance_da):
    return (np.abs(np.subtract.outer(first, second)) < tolerance_da).any(axis=0).mean()


def score(spectra, candidates, library, tolerance_da):
    references, mzs = library.of_candidates(), np.concatenate(spectra["mzs"].tolist())
    near = library.near(spectra["precursor_mz"].iloc[0], 0.5)
    assert list(near) == list(references) == ["smiles", *spectra]
    assert ((near["precursor_mz"] - spectra["precursor_mz"].iloc[0]).abs() <= 0.5).all()
    references["match"] = [shared_peaks(mzs, theirs, tolerance_da) for theirs in references["mzs"]]
    return candidates["smiles"].map(references.groupby("smiles")["match"].max()).fillna(0)


def count(spectra, candidates, library):
    return [len(library.all())] * len(candidates)
"""


def scores(method, of="submitted"):
    (step,) = getattr(method.steps.sets, of).calls()["outside"]
    return pd.read_parquet(make(step) / "evidence.parquet")["outside_score"]


def test_options_are_keywords_and_a_misspelt_one_is_named(home, method_of):
    Path("model.py").write_text("def score(s, c, *, value, library='mine'): return [value[library]] * len(c)")

    def method(**options):
        return method_of(methods={"mine": {"scorer": "model.py:score", "scorer_options": options}}, solution=None)

    assert set(scores(method(value={"mine": 3}))) == {3}
    assert set(scores(method(value={"mine": 4}))) == {4}
    with pytest.raises(InputError, match=r"cannot be called with spectra, candidates, valeu: .*`scorer_options`"):
        scores(method(valeu=1))


def test_a_scorer_gets_the_folder_that_a_command_trained(home, method_of):
    Path("model.py").write_text("def score(s, c, model): return [float((model / 'n').read_text())] * len(c)")
    keys = {"scorer": "model.py:score", "train_command": "test -s {library} && echo 7 > {model}/n"}
    assert set(scores(method_of(methods={"mine": keys}, solution=None))) == {7}


def test_a_library_search_is_honest_on_panels_and_complete_for_queries(home, method_of):
    Path("search.py").write_text(SEARCH)
    keys = {"scorer": "search.py:score", "scorer_options": {"tolerance_da": 0.01}, "training_structures": []}
    folder = make(method_of(methods={"mine": keys}, queries=None, solution=None).result)
    ranking = pd.read_parquet(folder / "ranking.parquet").merge(
        molecules(folder).reset_index(), on=["molecule_id", "rank"]
    )
    by_class = ranking.groupby("novelty_class")["outside_score"]
    assert by_class.min()[1] > 0 and by_class.max()[2] == 0
    assert not record(folder, "findings")["errors"]

    counting = method_of(methods={"mine": {"scorer": "search.py:count"}}, solution=None, panel={"size": 5})
    n_spectra = len(pd.read_parquet(make(counting.steps.sources.index) / "spectra.parquet"))
    (n_seen,) = set(scores(counting))
    assert scores(counting, "panel").max() < n_seen <= n_spectra and n_seen > 0.99 * n_spectra
