"""A numeric column of the structure database, by row. It is apart from the database, so that no pool depends on it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.database.database import row_numbers
from casmi_eval.io.structures.reading import read_structures
from casmi_eval.library.skipped import skip_log
from casmi_eval.support.arrays import Array, load_arrays, save_arrays
from casmi_eval.support.steps import Resources, step


@step("priors", "Read a prior's column.", "prepare", Resources(minutes=240))
def read_priors(out: Path, *, structures: list[Path], column: str) -> None:
    with skip_log(out, "structures") as on_skip:

        def batches() -> Iterator[dict[str, Array]]:
            yield {"rows": np.zeros(0, np.int64), "values": np.zeros(0)}
            for file, path in enumerate(structures):
                for table in read_structures(path, on_skip=on_skip, numeric_columns=[column]):
                    yield {"rows": row_numbers(file, table["place"].to_numpy()), "values": table[column].to_numpy()}

        save_arrays(out, batches())


class Priors:
    def __init__(self, folder: Path) -> None:
        arrays = load_arrays(folder)
        self._rows, self._values = arrays["rows"], arrays["values"]  # The rows ascend.

    def of_pools(self, pools: pd.DataFrame, database_rows: pd.DataFrame) -> pd.DataFrame:
        """The pools, in which each candidate has the greatest `prior` of its rows."""
        values = database_rows.assign(prior=self._values[self._rows.searchsorted(database_rows["row"])])
        greatest = values.groupby(["molecule", "tiebreak"])["prior"].max()
        return pools.drop(columns="prior").join(greatest, on=["molecule", "tiebreak"])
