"""One molecule's proposals: make many products, and keep the best by evidence that is cheap.

Every stage is bounded by a count, so a large molecule takes little longer than a small one, and results repeat.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from casmi_eval.candidates.generation.edit_book import EditBook
from casmi_eval.candidates.generation.editing import survey
from casmi_eval.candidates.generation.routes import JOIN, MOVE, ONE_EDIT, TWO_EDITS, Editor, Made
from casmi_eval.candidates.generation.seeds import Analogs, Seeds, seeds_of
from casmi_eval.chem.describe import formulas_and_masses
from casmi_eval.chem.graphs.fingerprints import fingerprints_of
from casmi_eval.chem.graphs.reading import Graphs, read_graphs
from casmi_eval.chem.graphs.spelling import smiles_of
from casmi_eval.chem.tanimoto import tanimoto
from casmi_eval.fragments.annotation import distinct_formulas, errors_by_formula
from casmi_eval.fragments.matching import explained_shares
from casmi_eval.library.masses import window_da
from casmi_eval.queries.hypotheses import likeliest
from casmi_eval.queries.query_spectra import QuerySpectra
from casmi_eval.search.masked import MaskedView
from casmi_eval.settings import Generate, Pool
from casmi_eval.support.arrays import Array

_TOLERANCE_DA = 0.01
_MOST_KNOWN, _MOST_MASSES = 2000, 3
_SHARES = {ONE_EDIT: 0.7, MOVE: 0.12, TWO_EDITS: 0.1, JOIN: 0.08}  # of the products
_CHECKED_PER_KEPT = 6
_LEAST_FORMULA_SHARE = 0.5  # of the peaks that the best product's formula explains
_ENOUGH_TO_RULE_OUT = 20_000  # mined structures, of which none has an atom like a product's
_FIT_PER_LOG, _LONGEST_LEAD = 6.0, 10.0
# Chosen on the practice library's fitting panel.
_FIRST_WEIGHTS = {"support": 0.8, "seeds": 2.0, "familiarity": 0.25, "formula_fit": 1.0}
_SECOND_WEIGHTS = {
    "support": 0.6,
    "seeds": 2.0,
    "familiarity": 0.3,
    "analog_best": 5.0,
    "analog_mean": 6.0,
    "explained": 6.5,
    "formula_fit": 1.0,
}


class Products(NamedTuple):
    """All that was made for a molecule, and from what."""

    query: QuerySpectra  # as its likeliest ions
    analogs: Analogs
    mass_da: Array
    seeds: Seeds
    made: Made


@dataclass(frozen=True)
class Attempt:
    """All that was tried for a molecule. `rows` are the kept products' among `made`, best first."""

    seeds: Seeds
    made: Made
    rows: Array
    features: dict[str, Array]  # of the kept ones


def _best(features: dict[str, Array], weights: dict[str, float], count: int) -> tuple[Array, Array]:
    score = np.sum([weight * features[name] for name, weight in weights.items()], 0)
    return np.argsort(-score, kind="stable")[:count], score


def _distinct(made: Made, seeds: Seeds, hashes: Array) -> tuple[Array, dict[str, Array]]:
    """Each product's best route, and what all its routes tell."""
    promise = _FIT_PER_LOG * seeds.fit[made.seed] + made.log_rate
    order = np.lexsort((-promise, made.seed, hashes))
    # A seed votes once, however many of its edits lead there.
    is_first = (np.diff(hashes[order], prepend=0) != 0) | (np.diff(made.seed[order], prepend=-1) != 0)
    votes = order[is_first]
    votes = votes[np.lexsort((-promise[votes], hashes[votes]))]
    _, starts, n_seeds = np.unique(hashes[votes], return_index=True, return_counts=True)
    rows = votes[starts]
    features = {
        "support": np.logaddexp.reduceat(promise[votes], starts),
        "seeds": np.log(n_seeds),
        "seed_fit": np.maximum.reduceat(seeds.fit[made.seed[votes]], starts),
        "log_rate": np.maximum.reduceat(made.log_rate[votes], starts),
        "way": np.minimum.reduceat(made.way[votes], starts),
    }
    return rows, features


def _formula_shares(graphs: Graphs, query: QuerySpectra) -> Array:
    formulas, formula_of = distinct_formulas(formulas_and_masses(graphs)[0])
    is_explained = np.isfinite(errors_by_formula(query, formulas, _TOLERANCE_DA))
    return (is_explained * query.spectra.weight).sum(1)[formula_of] / len(query.usable)


def _formula_fits(graphs: Graphs, rows: Array, query: QuerySpectra) -> Array:
    """How likely the formula of each of `rows` is, as it was found without any structure. It is 0 if none was found."""
    if query.formulas is None or not len(query.formulas.score):
        return np.zeros(len(rows))
    distinct_da, distinct_of = np.unique(formulas_and_masses(graphs)[1][rows], return_inverse=True)
    return query.formulas.log_probabilities(distinct_da)[distinct_of]


def _spectral_features(graphs: Graphs, query: QuerySpectra, analogs: Analogs) -> dict[str, Array]:
    best, mean = analogs.best_and_mean(tanimoto(fingerprints_of(graphs, "morgan"), analogs.morgan))
    return {
        "analog_best": best,
        "analog_mean": mean,
        "explained": explained_shares(graphs[:4], query, _TOLERANCE_DA).mean(1),
        "formula": _formula_shares(graphs, query),
    }


class Proposer:
    def __init__(self, edits: Path, settings: Generate, pool: Pool) -> None:
        self._book, self._settings, self._pool = EditBook(edits), settings, pool
        self._tolerance_ppm = max(pool.tolerances_ppm)
        self._editor = Editor(self._book)
        # The masses at which seeds are looked for: each edit's once, and that of a move.
        ways = self._editor.ways[ONE_EDIT]
        shifts_da, weights = np.append(ways.shift_da, 0).round(5), np.append(np.exp(ways.log_weight), 0.1)
        self._shifts_da, shift_of = np.unique(shifts_da, return_inverse=True)
        self._log_weights = np.log(np.bincount(shift_of, weights))

    def seeds(self, analogs: Analogs, view: MaskedView, mass_da: Array, count: int) -> Seeds:
        low_da, high_da = (
            (edge[:, None] - self._shifts_da).ravel() for edge in window_da(mass_da, self._tolerance_ppm)
        )
        log_weights = np.tile(self._log_weights, len(mass_da))
        return seeds_of(analogs, view.database, low_da, high_da, log_weights, count, by_row=self._book.seeds_by_row)

    def _make(self, seeds: Seeds, n_analogs: int, mass_da: Array) -> Made:
        windows, everyone = window_da(mass_da, self._tolerance_ppm), np.arange(len(seeds.smiles))
        most = {way: max(1, int(share * self._settings.products)) for way, share in _SHARES.items()}
        parts = [self._editor.edited(way, seeds, everyone, *windows, most[way]) for way in (ONE_EDIT, MOVE)]
        parts.append(self._editor.edited(TWO_EDITS, seeds, everyone[:n_analogs], *windows, most[TWO_EDITS]))
        parts.append(self._editor.joins(seeds, everyone[:n_analogs], *windows, most[JOIN]))
        return Made.joined(parts)

    def hashes_of(self, smiles: list[str]) -> Array:
        return survey(read_graphs(smiles), self._book.compiled.counts)[0]

    def _known_hashes(self, seeds: Seeds, view: MaskedView, mass_da: Array) -> Array:
        """Of the structures that the pool has anyway, which must not take a slot."""
        windows = window_da(mass_da, self._tolerance_ppm)
        found = view.database.sketches_within(*windows, _MOST_KNOWN, by_row=self._book.seeds_by_row)
        return self.hashes_of(
            [
                *view.database.parents_at(found),
                *seeds.smiles[np.isclose(seeds.mass_da[:, None], mass_da, atol=0.1).any(1)],
            ]
        )

    def _masses_da(self, query: QuerySpectra) -> Array:
        """Those that most of its spectra point to."""
        stated_da = np.array(query.masses_da(self._pool.adducts)[0])
        agree = np.abs(stated_da[:, None] / stated_da - 1) <= self._tolerance_ppm * 1e-6
        chosen: list[int] = []
        for number in np.argsort(-agree.sum(1), kind="stable").tolist():
            if not agree[number, chosen].any():
                chosen.append(number)
        return stated_da[chosen[:_MOST_MASSES]]

    def _as_its_likeliest_ions(self, query: QuerySpectra) -> QuerySpectra:
        """Proposals are dear, so they are made under one hypothesis of the mass."""
        if query.formulas is None or not (chosen := likeliest(query, self._pool)):
            return query
        number, hypothesis = chosen
        return replace(hypothesis.applied_to(query), formulas=query.formulas.under(number))

    def products(self, query: QuerySpectra, view: MaskedView) -> Products | None:
        """Make all products. None if no spectrum of the library is at all like the molecule's."""
        query = self._as_its_likeliest_ions(query)
        analogs, mass_da = Analogs.of(query.spectra, view.library), self._masses_da(query)
        if not len(analogs.smiles) or not len(mass_da):
            return None
        seeds = self.seeds(analogs, view, mass_da, self._settings.seeds)
        return Products(query, analogs, mass_da, seeds, self._make(seeds, len(analogs.smiles), mass_da))

    def has_made(self, products: Products, smiles: str) -> bool:
        return bool(self.hashes_of([smiles])[0] in survey(products.made.graphs, self._book.compiled.counts)[0])

    def attempt(self, query: QuerySpectra, view: MaskedView) -> Attempt | None:
        """Keep the best of `products`."""
        if (products := self.products(query, view)) is None:
            return None
        query, analogs, mass_da, seeds, made = products
        hashes, familiarity = survey(made.graphs, self._book.compiled.counts)
        if not len(hashes):
            return Attempt(seeds, made, hashes, {})
        rows, features = _distinct(made, seeds, hashes)
        features |= {"rarest_near": familiarity[rows, 0], "familiarity_near": familiarity[rows, 1]}
        features |= {"rarest": familiarity[rows, 2], "familiarity": familiarity[rows, 3]}

        def keep(chosen: Array) -> tuple[Array, dict[str, Array]]:
            return rows[chosen], {name: values[chosen] for name, values in features.items()}

        features["formula_fit"] = _formula_fits(made.graphs, rows, query)
        features["is_known"] = np.isin(hashes[rows], self._known_hashes(seeds, view, mass_da))
        if self._book.n_mined >= _ENOUGH_TO_RULE_OUT:
            is_plausible = features["rarest_near"] > 0
            their_seeds, seed_of = np.unique(made.seed[rows[~is_plausible]], return_inverse=True)
            is_as_odd = survey(seeds.graphs.take(their_seeds), self._book.compiled.counts)[1][:, 0] == 0
            is_plausible[~is_plausible] = is_as_odd[seed_of]
            rows, features = keep(is_plausible)
        if features["is_known"].all():
            return Attempt(seeds, made, rows[:0], {})
        rows, features = keep(_best(features, _FIRST_WEIGHTS, _CHECKED_PER_KEPT * self._settings.keep)[0])
        features |= _spectral_features(made.graphs.take(rows), query, analogs)
        rows, features = keep(features["formula"] >= _LEAST_FORMULA_SHARE * features["formula"].max())
        order, features["score"] = _best(features, _SECOND_WEIGHTS, len(rows))
        # Where the seeds lead best to a known structure, the answer is seldom a new one.
        best_known = features["score"][features["is_known"]].max(initial=-np.inf)
        features["lead"] = (features["score"] - best_known).clip(-_LONGEST_LEAD, _LONGEST_LEAD)
        return Attempt(seeds, made, *keep(order[~features["is_known"][order]][: self._settings.keep]))

    def described(self, attempt: Attempt) -> tuple[list[str], Array, list[str]]:
        """The kept products' SMILES, their parents' and their edits."""
        edits = [self._editor.name(attempt.made, row, attempt.seeds) for row in attempt.rows]
        return (
            smiles_of(attempt.made.graphs, attempt.rows),
            attempt.seeds.smiles[attempt.made.seed[attempt.rows]],
            edits,
        )
