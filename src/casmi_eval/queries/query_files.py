"""Write query sets: the user's files as one, and any set with its spectrum-blind controls."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from casmi_eval.chem.identity.keys import stable_hash
from casmi_eval.io.contest import typed_query_ids
from casmi_eval.io.queries import INPUT_KEY, read_queries
from casmi_eval.io.schema import SPECTRA, Skipped
from casmi_eval.io.spectra.reading import place_unit
from casmi_eval.library.skipped import skip_log
from casmi_eval.queries.query_set import BLIND, SPELLINGS_FILE, QuerySet
from casmi_eval.support.steps import Resources, step

_ORIGINS_FILE = "origins.json"
_LIBRARY_MASKS = ("hidden_structures", "hidden_spectra", "withheld_structures")


def query_set(tables: Iterable[pa.Table], skipped: list[Skipped]) -> QuerySet:
    """Number the molecules in order of appearance. One whose spectra were all `skipped` is still a molecule."""
    spectra = pa.concat_tables([SPECTRA.empty_table(), *tables], promote_options="default")
    # A label in a query file is an answer, which no prediction may see.
    spectra = spectra.set_column(SPECTRA.names.index("smiles"), "smiles", pa.nulls(len(spectra), pa.string()))
    lost = [record.molecule_id for record in skipped if record.molecule_id is not None]
    ids = list(dict.fromkeys([*spectra["molecule_id"].to_pylist(), *lost]))
    numbers = pc.index_in(spectra["molecule_id"], pa.array(ids, pa.string())).cast(pa.int64())
    molecules = [{"molecule": number, "molecule_id": name} for number, name in enumerate(ids)]
    return QuerySet.of(molecules, spectra.append_column("molecule", numbers))


class Origin(NamedTuple):
    """Where a spectrum was read, as `Skipped` tells it."""

    file: str
    place: str


def origins_of(tables: Sequence[pa.Table], queries: QuerySet) -> list[Origin]:
    """For each spectrum of the `query_set` of these tables."""
    by_molecule: defaultdict[str, list[Origin]] = defaultdict(list)
    for table in tables:
        path = os.fsdecode((table.schema.metadata or {}).get(INPUT_KEY, b""))
        unit = place_unit(Path(path)) if path else "spectrum"
        for name, place in zip(table["molecule_id"].to_pylist(), table["place"].to_pylist(), strict=True):
            by_molecule[name].append(Origin(path or "queries", f"{unit} {place}"))
    return [origin for name in queries.molecules["molecule_id"].to_pylist() for origin in by_molecule[name]]


def read_origins(folder: Path) -> list[Origin]:
    return [Origin(*pair) for pair in json.loads((folder / _ORIGINS_FILE).read_bytes())]


def spellings_of(files: list[Path], group_by: str | None) -> dict[str, str]:
    """By id, how the files spell it, where that differs: a contest expects its own `1.0` back."""
    typed = {name: text for path in reversed(files) for name, text in typed_query_ids(path, group_by).items()}
    return {name: text for name, text in typed.items() if name != text}


# It goes first and alone, so that a bad file stops the run early.
@step("read_queries", Resources(threads="all"))
def prepare_queries(out: Path, *, files: list[Path], group_by: str | None, strict: bool = True) -> None:
    tables, skipped = read_queries(files, group_by, strict=strict)
    queries = query_set(tables, skipped)
    queries.save(out)
    write_digest(out, queries)
    (out / _ORIGINS_FILE).write_text(json.dumps(origins_of(tables, queries)), encoding="utf-8")
    with skip_log(out, "queries") as on_skip:
        for record in skipped:
            on_skip(record)
    (out / SPELLINGS_FILE).write_text(json.dumps(spellings_of(files, group_by)), encoding="utf-8")


def write_digest(folder: Path, queries: QuerySet) -> None:
    """A hash that is equal for the same molecules and peaks, in whatever file, format or order."""
    rows = queries.spectra.select(["molecule_id", "precursor_mz", "mzs"]).to_pylist()
    lines = [f"{row['molecule_id']} {row['precursor_mz']:.3f} {np.sort(row['mzs']).round(3).tolist()}" for row in rows]
    digest = sha256("\n".join(sorted(lines + queries.molecules["molecule_id"].to_pylist())).encode())
    (folder / "digest.txt").write_text(digest.hexdigest(), encoding="ascii")


@step("control", Resources())
def add_controls(out: Path, *, queries: Path, seed: int) -> None:
    """Write the set again, with a blind twin of each reported molecule: its pool and mask, and another's spectra."""
    everyone = QuerySet.load(queries)
    real = everyone.for_purpose("queries", "report")
    # A shuffled cycle gives no molecule its own spectra. A lone molecule gets none.
    cycle = sorted(real.molecules.to_pylist(), key=lambda row: stable_hash(f"{seed} {row['molecule_id']}"))
    receivers, twins = {}, []
    for own, donor in zip(cycle, cycle[1:] + cycle[:1], strict=True):
        receivers[donor["molecule"]] = own["molecule"] + BLIND
        masks = {name: sorted({*own[name], *donor[name]}) for name in _LIBRARY_MASKS}
        twins.append(own | masks | {"molecule": own["molecule"] + BLIND})
    numbers = pa.array([receivers[molecule] for molecule in real.molecule_of], pa.int64())
    swapped = real.spectra.drop_columns("molecule").append_column("molecule", numbers)
    molecules = everyone.molecules.to_pylist() + sorted(twins, key=lambda row: row["molecule"])
    QuerySet.of(molecules, pa.concat_tables([everyone.spectra, swapped if len(cycle) > 1 else swapped[:0]])).save(out)
