"""Read a bundle's folder. `docs/bundle.md` describes it."""

import warnings
from dataclasses import dataclass
from pathlib import Path

from casmi_eval.bundle.predictor import Predictor
from casmi_eval.code_hashes import code_hash
from casmi_eval.engine.manifest import read_record
from casmi_eval.plan.declarations import declarations
from casmi_eval.plan.predict import Sources

BUNDLE_FILE = "bundle.json"
BUNDLE_FORMAT_VERSION = 2
CATALOG, INDEX, DATABASE, MODEL, WHEELS = "catalog", "index", "database", "model", "wheels"


@dataclass(frozen=True)
class Bundle:
    predictor: Predictor
    group_by: str | None
    simulated: bool


def storing_code() -> dict[str, str]:
    """Hashes of the code that lays out the stored library and database."""
    return {rule: code_hash(*declarations().steps[rule].modules) for rule in (CATALOG, INDEX, DATABASE)}


def read_bundle(folder: Path) -> Bundle:
    record = read_record(folder / BUNDLE_FILE, BUNDLE_FORMAT_VERSION, "a bundle, as `casmi-eval bundle` writes")
    if record["code"] != storing_code():
        warnings.warn(
            f"{folder} was written by other code (casmi-eval {record['casmi_eval']}), so its results may differ here. "
            f"Write it again, or install the wheels in {folder / WHEELS}.",
            stacklevel=2,
        )
    shards = [folder / DATABASE / str(number) for number in range(record["database_shards"])]
    sources = Sources(folder / CATALOG, folder / INDEX, [*shards])
    predictor = Predictor(sources, folder / MODEL, record["identity"], record["k"])
    return Bundle(predictor, record["group_by"], record["simulated"])
