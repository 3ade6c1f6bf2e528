"""The spectrum-blind control: each molecule keeps its pool and its mask, and gets another molecule's spectra."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from casmi_eval.queries.query_set import BLIND, QuerySet
from casmi_eval.support.steps import Resources, step

_MASKS = ("hidden_structures", "hidden_spectra", "withheld_structures")


@step("control", "Give each molecule another's spectra.", "evaluate", Resources(), group="panels")
def add_controls(out: Path, *, queries: Path, seed: int) -> None:
    """Write the set again, with a blind twin of each molecule that is reported."""
    everyone = QuerySet.load(queries)
    real = everyone.for_purpose("queries", "report")
    rows = sorted(real.molecules.to_pylist(), key=lambda row: row["molecule_id"])
    # A shuffled cycle gives no molecule its own spectra. A lone molecule gets none.
    cycle = [rows[number] for number in np.random.default_rng(seed).permutation(len(rows))]
    receivers, twins = {}, []
    for own, donor in zip(cycle, cycle[1:] + cycle[:1], strict=True):
        receivers[donor["molecule"]] = own["molecule"] + BLIND
        masks = {name: sorted({*own[name], *donor[name]}) for name in _MASKS}
        twins.append(own | masks | {"molecule": own["molecule"] + BLIND})
    numbers = pa.array([receivers[molecule] for molecule in real.molecule_of], pa.int64())
    swapped = real.spectra.drop_columns("molecule").append_column("molecule", numbers)
    molecules = everyone.molecules.to_pylist() + sorted(twins, key=lambda row: row["molecule"])
    QuerySet.of(molecules, pa.concat_tables([everyone.spectra, swapped if len(rows) > 1 else swapped[:0]])).save(out)
