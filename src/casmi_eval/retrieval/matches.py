"""Tables of matches between query spectra and library spectra."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.arrays import Array

# `spectrum` counts within the molecule, so that it holds under any sharding.
MATCHES = {"molecule": "i4", "spectrum": "i4", "hit": "i4", "structure": "i4", "similarity": "f4"}


def write_matches(path: Path, parts: Sequence[tuple[Array, ...]], kinds: dict[str, str] = MATCHES) -> None:
    """Each part has one molecule's columns, in the order of `kinds`."""
    columns = {
        name: np.concatenate([np.zeros(0), *(part[place] for part in parts)]).astype(kind)
        for place, (name, kind) in enumerate(kinds.items())
    }
    pd.DataFrame(columns).to_parquet(path)
