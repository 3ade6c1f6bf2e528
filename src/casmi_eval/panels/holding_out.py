"""What a panel molecule must not see, and which trained model has not seen it either. A fault here is a leak."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from casmi_eval.chem.identity.keys import Identity
from casmi_eval.chem.identity.twins import IfOpen, are_twins
from casmi_eval.database.database import Database
from casmi_eval.library.folds import N_FOLDS, Folds
from casmi_eval.library.inverted_index import pair_similarities
from casmi_eval.library.library import Library
from casmi_eval.queries.query_set import NO_MODEL
from casmi_eval.search.copies import NEAR_COPY_SIMILARITY, find_copies
from casmi_eval.settings import Search
from casmi_eval.support.arrays import Array

MIN_SHARED_STRUCTURES = 10
_NOTHING = np.zeros(0, np.int64)


@dataclass(frozen=True)
class HeldOut:
    spectra: Array  # the library's spectra that become the query's
    model: int  # the fold whose evidence models may score it, or `NO_MODEL`
    hidden_structures: Array
    hidden_spectra: Array
    hidden_rows: Array  # of the database


class HoldOut:
    def __init__(self, library: Library, database: Database, folds: Folds, identity: Identity) -> None:
        self._library, self._folds, self._identity = library, folds, identity
        self._smiles = library.structures["smiles"].to_numpy()
        self._family = library.structures["family"].to_numpy()
        self._skeleton = library.structures["skeleton"].to_numpy()
        self._source = library.spectra["source"].cat.codes.to_numpy()
        self._listed = database.with_skeletons(self._skeleton).set_index("skeleton").sort_index()
        with_peaks = library.spectra[library.spectra["n_peaks"] > 0]
        counts = with_peaks.groupby("structure")["source"].agg(n_sources="nunique", n_spectra="size")
        counts = counts.reindex(range(len(self._smiles)), fill_value=0)
        self.one_source = bool((counts["n_sources"] > 1).sum() < MIN_SHARED_STRUCTURES)
        references = counts["n_spectra"] if self.one_source else counts["n_sources"]
        # By class, the structures that are worth trying.
        self.eligible = {
            1: (references > 1).to_numpy(),
            2: np.isin(self._skeleton, self._listed.index),
            3: np.ones(len(self._smiles), bool),
        }

    def family_of(self, structure: int) -> Array:
        """The structures that the contest's rule might call this one."""
        return np.flatnonzero(self._family == self._family[structure])

    def masks_for(self, structure: int, spectra: Array, novelty_class: int) -> HeldOut | None:
        """The masks that make these spectra a query of the class; None if they cannot."""
        if novelty_class == 1:
            return self._with_references(structure, spectra)
        if novelty_class == 2:
            is_listed = next(self._database_rows(structure, "apart"), None) is not None
            return self._without_references(structure, spectra, _NOTHING) if is_listed else None
        # Where it is open whether a row is the structure, it is hidden.
        rows = np.array(sorted(self._database_rows(structure, "together")), np.int64)
        return self._without_references(structure, spectra, rows)

    def _without_references(self, structure: int, spectra: Array, hidden_rows: Array) -> HeldOut:
        """Hide its whole group: its family, or under `panel.split: scaffold` its scaffold."""
        group = np.flatnonzero(self._folds.group == self._folds.group[structure])
        model = int(self._folds.key_fold[structure])
        kept, copies, is_unseen = self._unseen_by(model, spectra)
        hidden_spectra = np.union1d(spectra, copies)
        return HeldOut(kept, model if is_unseen else NO_MODEL, group, hidden_spectra, hidden_rows)

    def _with_references(self, structure: int, spectra: Array) -> HeldOut | None:
        """Hide what its own source measured of it, so that only other sources' references remain."""
        if self.one_source:
            n_spectra = len(self._library.visible_spectra_of(np.array([structure]), _NOTHING))
            spectra = hidden = spectra[: n_spectra - 1]  # One stays as the reference.
            model = int(self._folds.key_fold[structure])
        else:
            own = self._library.spectra_of(self.family_of(structure))
            is_same_source = self._source[own] == self._source[spectra[0]]
            hidden = np.concatenate([own[is_same_source], self._republished(own[is_same_source], own[~is_same_source])])
            model = int(self._folds.source_fold[spectra[0]])
        kept, copies, _ = self._unseen_by(model, spectra)
        hidden = np.union1d(hidden, copies)
        if not len(self._library.visible_spectra_of(np.array([structure]), hidden)):
            return None
        return HeldOut(kept, self._model_blind_to(hidden, model), _NOTHING, hidden, _NOTHING)

    def _unseen_by(self, model: int, spectra: Array) -> tuple[Array, Array, bool]:
        """The spectra of which the model was trained on no copy, all their copies, and whether there are such.

        If there are none, all spectra are kept.
        """
        index = self._library.index
        copies = [find_copies(index, index.spectra, spectrum) for spectrum in spectra]
        is_unseen = np.array([not self._folds.seen_by(model, own).any() for own in copies], bool)
        kept = np.flatnonzero(is_unseen) if is_unseen.any() else np.arange(len(spectra))
        return spectra[kept], np.concatenate([_NOTHING, *(copies[row] for row in kept)]), bool(is_unseen.any())

    def _model_blind_to(self, hidden: Array, preferred: int) -> int:
        """The fold whose model was trained on none of the hidden spectra."""
        for fold in (preferred, *range(N_FOLDS)):
            if not self._folds.seen_by(fold, hidden).any():
                return fold
        return NO_MODEL

    def _database_rows(self, structure: int, if_open: IfOpen) -> Iterator[int]:
        """The structure's rows, those spelled as it is first: one is often all that is asked for."""
        own, skeleton = self._smiles[structure], self._skeleton[structure]
        rows = self._listed.loc[skeleton:skeleton]
        listed = sorted(zip(rows["row"].tolist(), rows["parent"].tolist(), strict=True), key=lambda row: row[1] != own)
        return (row for row, text in listed if are_twins(text, own, self._identity, if_open))

    def _republished(self, spectra: Array, others: Array) -> Array:
        """Those of `others` that copy one of `spectra`: libraries host each other's measurements."""
        index = self._library.index
        rows, hits = np.repeat(spectra, len(others)), np.tile(others, len(spectra))
        similarity, _ = pair_similarities(index.spectra, rows, index.spectra, hits, Search())
        suspects = np.unique(rows[similarity >= NEAR_COPY_SIMILARITY])
        copies = [find_copies(index, index.spectra, spectrum) for spectrum in suspects]
        return np.intersect1d(others, np.concatenate([_NOTHING, *copies]))
