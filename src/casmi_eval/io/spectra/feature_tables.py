"""mzmine's ion identities. Its export for GNPS has them in a table beside the spectra, as `NAME_quant.csv`."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from casmi_eval.io.fields.ids import normal_id
from casmi_eval.io.fields.values import key_of, stated
from casmi_eval.io.files.delimited import Table
from casmi_eval.io.files.members import Member, members, without_packing
from casmi_eval.io.schema import RUN_FACTS, OnSkip
from casmi_eval.io.spectra.run_facts import BEST_ION_KEYS, NETWORK_KEYS

_ENDING = "_quant.csv"
_KEYS = ("rowid", *NETWORK_KEYS, *BEST_ION_KEYS)


class IonIdentity(NamedTuple):
    network: str | None
    adduct: str | None


Identities = dict[tuple[Path, str | None], IonIdentity]  # by the spectra's file without its suffix, and the feature id


def _stem(name: str) -> Path:
    return Path(name).with_name(without_packing(name).stem)


def _identities_in(member: Member, on_skip: OnSkip) -> Identities:
    table = Table(member)
    layout = table.find_header(_KEYS.__contains__)
    keys = [key_of(column) for column in layout.columns] if layout else []
    if layout is None or not set(_KEYS).issubset(keys):
        return {}
    spectra = Path(member.name).with_name(member.plain_name.name[: -len(_ENDING)])
    identities: Identities = {}
    for batch in table.read_as(layout, on_skip).batches([keys.index(key) for key in _KEYS]):
        for _, (feature_id, network, adduct) in batch.rows():
            identities[spectra, normal_id(feature_id)] = IonIdentity(normal_id(stated(network)), stated(adduct))
    return identities


def read_identities(path: Path, on_skip: OnSkip) -> Identities:
    """Of the tables within a folder or archive."""
    identities: Identities = {}
    for member in members(path):
        if not member.is_alone and member.plain_name.name.lower().endswith(_ENDING):
            identities |= _identities_in(member, on_skip)
    return identities


def with_identities(table: pa.Table, files: np.ndarray, identities: Identities) -> pa.Table:
    """`files` names the file of each row."""
    if not identities or "stated_links" not in table.column_names:
        return table
    stems = {file: _stem(file) for file in set(files)}
    links, adducts = table["stated_links"].to_pylist(), table["suggested_adduct"].to_pylist()
    for row, (file, feature_id) in enumerate(zip(files, table["feature_id"].to_pylist(), strict=True)):
        if identity := identities.get((stems[file], feature_id)):
            links[row] = [f"network {identity.network}"] if identity.network else links[row]
            adducts[row] = identity.adduct or adducts[row]
    for name, values in (("stated_links", links), ("suggested_adduct", adducts)):
        field = RUN_FACTS.field(name)
        table = table.set_column(table.column_names.index(name), field, pa.array(values, field.type))
    return table
