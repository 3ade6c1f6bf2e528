"""The known structures to edit: a molecule's best analogs, and those of the database that lie an edit's mass away."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from casmi_eval.chem.describe import formulas_and_masses
from casmi_eval.chem.descriptors import sketches_of
from casmi_eval.chem.graphs.reading import Graphs, read_graphs
from casmi_eval.chem.tanimoto import tanimoto
from casmi_eval.library.peaks import Spectra
from casmi_eval.search.masked import MaskedDatabase, MaskedLibrary
from casmi_eval.settings import Search
from casmi_eval.support.arrays import Array, offsets_of

_SEARCH = Search(similarity="entropy", tolerance_da=0.01)
_ANALOGS = 30
_MOST_ROWS_A_WINDOW = 500
_WEIGHT_OF_THE_EDIT = 0.08  # for each factor of e in its frequency, as a share of the best fit


class Analogs(NamedTuple):
    """Best first."""

    smiles: Array
    morgan: Array
    similarity: Array

    @classmethod
    def of(cls, spectra: Spectra, library: MaskedLibrary) -> "Analogs":
        hits = library.search(spectra, _SEARCH, _ANALOGS, shifted=True)
        hits = hits.take(np.lexsort((hits.structure, -hits.similarity)))
        hits = hits.take(np.sort(np.unique(hits.structure, return_index=True)[1])[:_ANALOGS])
        morgan = library.fingerprints(hits.structure)["morgan"]
        return cls(library.listing(hits.structure).smiles, morgan, hits.similarity)

    def best_and_mean(self, alike: Array) -> tuple[Array, Array]:
        """Of structures with these similarities to the analogs. The best analog itself has a best of 1."""
        relative = (self.similarity / self.similarity[0]) ** 2
        return (alike * relative.astype(np.float32)).max(1), (alike * relative**2).sum(1) / (relative**2).sum()

    def fit(self, sketches: Array) -> Array:
        return np.add(*self.best_and_mean(tanimoto(sketches, sketches_of(self.morgan)))) / 2


class Seeds(NamedTuple):
    """The analogs come first."""

    smiles: Array
    graphs: Graphs
    mass_da: Array  # NaN for one that cannot be edited
    fit: Array


def seeds_of(
    analogs: Analogs,
    database: MaskedDatabase,
    low_da: Array,
    high_da: Array,
    log_weight: Array,
    count: int,
    *,
    by_row: bool,
) -> Seeds:
    """The analogs, and the windows' rows that are most like them, with a bonus for a common edit's window."""
    found = database.sketches_within(low_da, high_da, _MOST_ROWS_A_WINDOW, by_row=by_row)
    fit = analogs.fit(found.sketch)
    score = fit / fit.max(initial=1e-9) + _WEIGHT_OF_THE_EDIT * log_weight[found.window]
    least = np.partition(score, -count)[-count] if len(score) > count else -np.inf
    best = np.flatnonzero(score >= least)
    best = best[np.lexsort((found.tiebreak[best], -score[best]))][:count]
    smiles = np.concatenate([analogs.smiles, database.parents_at(found.take(best))])
    is_first = ~pd.Index(smiles, object).duplicated()
    graphs = read_graphs(smiles[is_first].tolist())
    net_charge = np.diff(offsets_of(graphs.charges)[graphs.atom_starts])
    is_editable = (np.diff(graphs.atom_starts) > 0) & (net_charge == 0)
    mass_da = np.where(is_editable, formulas_and_masses(graphs)[1], np.nan)
    return Seeds(
        smiles[is_first],
        graphs,
        mass_da,
        np.concatenate([analogs.fit(sketches_of(analogs.morgan)), fit[best]])[is_first],
    )
