"""Tables of matches between query spectra and library spectra."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from casmi_eval.search.masked import Hits

HITS_FILE, REFERENCES_FILE = "hits.parquet", "references.parquet"
# `spectrum` counts within the molecule, so that it holds under any sharding.
_TYPES = {"spectrum": "i4", "hit": "i4", "structure": "i4", "similarity": "f4", "shift_da": "f8"}


def match_table(by_molecule: Mapping[int, Hits]) -> pd.DataFrame:
    molecules = sorted(by_molecule)
    parts = [by_molecule[molecule] for molecule in molecules]
    columns = {
        name: np.concatenate([np.zeros(0), *(getattr(part, name) for part in parts)]).astype(kind)
        for name, kind in _TYPES.items()
    }
    return pd.DataFrame({"molecule": np.array(molecules, "i4").repeat([len(part.hit) for part in parts]), **columns})


class Matches:
    """A `match_table`, by molecule."""

    def __init__(self, table: pd.DataFrame) -> None:
        self._molecule = table["molecule"].to_numpy(np.int64)  # Else each search would convert it all.
        self._hits = Hits(*(table[name].to_numpy() for name in Hits._fields))

    def of(self, molecule: int) -> Hits:
        """Best first."""
        start, stop = self._molecule.searchsorted([molecule, molecule + 1])
        own = self._hits.take(np.arange(start, stop))
        return own.take(np.lexsort((own.structure, -own.similarity)))
