"""A kind or a source that takes all that it can get, with no thought of masks, gets nothing that a panel hides."""

from contextlib import suppress
from types import SimpleNamespace
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

from casmi_eval.candidates.pool import PoolMaker
from casmi_eval.candidates.source import Offers, Request, Source
from casmi_eval.chem.canonical import parent_smiles
from casmi_eval.chem.descriptors import Descriptors
from casmi_eval.database.database import Database
from casmi_eval.engine.local import make
from casmi_eval.evidence import training
from casmi_eval.evidence.applying import Pools, score_pools
from casmi_eval.evidence.kind import Kind
from casmi_eval.evidence.trained_kind import LearningKind, Size
from casmi_eval.library.folds import Folds
from casmi_eval.library.library import Library, LibraryFolders
from casmi_eval.library.masses import MassWindows
from casmi_eval.panels.tables import read_answers
from casmi_eval.queries.query_set import BLIND, FULL_MODEL, QuerySet
from casmi_eval.queries.query_spectra import CleanedQueries
from casmi_eval.search.hits import Matches
from casmi_eval.search.masked import HiddenError, MaskedLibrary
from casmi_eval.settings import Peaks, Pool, Search

ANY_MASS = MassWindows(np.array([0.0]), np.array([1e6]), np.array([0]))


@pytest.fixture(scope="module")
def panel(method_of):
    method = method_of()
    sources, prediction = method.steps.sources, method.steps.sets.panel
    queries = QuerySet.load(make(prediction.controls)).for_purpose("report")
    return SimpleNamespace(
        prediction=prediction,
        queries=queries,
        cleaned=CleanedQueries(queries, Peaks()),
        library=Library(make(sources.catalog), make(sources.index)),
        database=Database([make(shard) for shard in sources.database]),
        answers=read_answers(make(prediction.queries), "report"),
    )


def all_within_reach(view, spectra=None):
    """The numbers of the structures and spectra that any method of the view gives."""
    structures = {*view.structures(), *view.structures_within(ANY_MASS)}
    numbers = set(view.spectra_of(view.structures()))
    if spectra:
        hits = view.search(spectra, Search(), 2000, shifted=True)
        structures, numbers = structures | set(hits.structure), numbers | set(hits.hit)
    return structures, numbers


def test_a_kind_sees_nothing_that_is_hidden(panel):
    seen = []

    class Greedy(Kind):
        columns: ClassVar = {"greed": "score"}
        uses_analogs = True

        def score(self, case):
            structures, spectra = all_within_reach(case.library, case.query.spectra)
            seen.append(
                ({*structures, *case.analogs.structure, *case.candidates.structure}, {*spectra, *case.analogs.hit})
            )
            return {"greed": np.zeros(len(case.candidates))}

    folder, hits = make(panel.prediction.pools[0]), make(panel.prediction.hits()[0])
    table, analogs = pd.read_parquet(folder / "pool.parquet"), Matches(pd.read_parquet(hits / "hits.parquet"))
    pools = Pools(panel.queries, panel.cleaned, panel.library, table, Descriptors.load(folder / "descriptors"), analogs)
    evidence, _ = score_pools("greedy", Greedy(Search()), pools, {}, 1)
    assert not evidence.failures
    scored = [query for query in panel.queries if len(pools.rows_of(query))]
    assert any(query.molecule >= BLIND for query in scored)
    for query, (structures, spectra) in zip(scored, seen, strict=True):
        hidden = {*query.mask(panel.library), *panel.library.spectra_of(query.withheld_structures)}
        assert hidden and hidden.isdisjoint(spectra)
        assert structures.isdisjoint(query.hidden_structures)
        assert len(spectra) == len(set(np.flatnonzero(panel.library.index.n_peaks)) - hidden)


def test_a_guessed_number_is_refused(panel):
    query = next(query for query in panel.queries if len(query.hidden_structures))
    view, hidden = MaskedLibrary.of(panel.library, query), query.mask(panel.library)[:1]
    for method in (view.peaks, view.conditions, view.structure_of):
        for numbers in (hidden, hidden - panel.library.index.n_spectra):
            with pytest.raises(HiddenError):
                method(numbers)
    for method in (view.listing, view.descriptors, view.fingerprints, view.spectra_of):
        with pytest.raises(HiddenError):
            method(query.hidden_structures)


def test_a_source_cannot_offer_the_answer_of_class_3(panel):
    class Everything(Source):
        def offer(self, query, view):
            yield Offers("library", view.library.listing(view.library.structures()))
            yield Offers("database", view.database.structures_within(ANY_MASS))

    maker = PoolMaker(panel.library, panel.database, Request(Pool()))
    maker.sources = {"everything": Everything(Request(Pool()))}
    offered = maker.gather_offers(panel.queries, panel.cleaned, 1)
    parents = {}
    for text in {text for _, offers in offered.batches for text in offers.structures.smiles}:
        with suppress(ValueError):
            parents[text] = parent_smiles(text)
    origins = {molecule: set() for molecule in panel.answers.index}
    for molecule, offers in offered.batches:
        if molecule < BLIND and panel.answers.loc[molecule, "smiles"] in map(parents.get, offers.structures.smiles):
            origins[molecule].add(offers.origin)
    by_class = pd.Series(origins).groupby(panel.answers["novelty_class"]).agg(lambda sets: set().union(*sets))
    assert by_class.to_dict() == {1: {"library", "database"}, 2: {"database"}, 3: set()}


class Memorising(LearningKind):
    def train(self, training):
        _, numbers = all_within_reach(training.library)
        spectra = training.library.peaks(np.array(sorted(numbers)))
        yield {"spectra": np.array([mark(spectra, row) for row in range(len(numbers))])}

    def score(self, case):
        return None


class MemorisingAStream(LearningKind):
    epochs, spectra_an_example = 5, 2

    def example(self, structure, spectra, conditions):
        return [mark(spectra, 0), mark(spectra, 1)]

    def train(self, training):
        seen = []
        for examples, _ in training.examples():
            seen += examples
            yield {"spectra": np.ravel(seen)}

    def score(self, case):
        return None


def mark(spectra, row):
    return hash(np.concatenate(spectra.peaks_of(row)).tobytes())


@pytest.mark.parametrize("kind", [Memorising, MemorisingAStream])
def test_a_folds_model_learns_from_nothing_that_its_molecules_hide(panel, plan_of, monkeypatch, tmp_path, kind):
    monkeypatch.setattr(training, "open_kind", lambda *_: kind(Search()))
    sources = panel.prediction.sources
    library = LibraryFolders(catalog=sources.catalog.folder, index=sources.index.folder)
    training.train_kind(tmp_path, choice=None, sources=library, folds=make(plan_of().prepared.folds), seed=0)
    seen = {model: set(arrays["spectra"]) for model, arrays in training.load_models(tmp_path).items()}
    checked = [query for query in panel.queries if query.molecule < BLIND and query.model >= 0]
    n_seen_by_the_full_model = 0
    for query in checked:
        hidden = {mark(panel.library.index.spectra, number) for number in query.mask(panel.library)}
        assert hidden.isdisjoint(seen[query.model])
        n_seen_by_the_full_model += not hidden.isdisjoint(seen[FULL_MODEL])
    assert n_seen_by_the_full_model > 20


def test_the_folds_share_each_example_and_learn_alike_on_any_number_of_threads(panel, plan_of):
    made = []

    class Counting(MemorisingAStream):
        def example(self, *given):
            made.append(super().example(*given))
            return made[-1]

    folds, spectra = Folds(make(plan_of().prepared.folds), panel.library), training.trainable_spectra(panel.library)
    alone = training.train_folds(Counting(Search()), panel.library, folds, spectra, Size(1500, 0), seed=0, threads=1)
    assert alone[FULL_MODEL]["spectra"].tolist() == np.ravel(made).tolist()
    beside = training.train_folds(
        MemorisingAStream(Search()), panel.library, folds, spectra, Size(1500, 0), seed=0, threads=3
    )
    assert list(alone) == list(beside) == list(training.MODELS)
    for model in training.MODELS:
        assert alone[model]["spectra"].tolist() == beside[model]["spectra"].tolist()
