"""Read a bundle's folder. `docs/reference/using/bundle.md` describes it."""

from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

from casmi_eval.database.database import Database
from casmi_eval.database.wide import WideDatabase
from casmi_eval.engine.manifest import read_record
from casmi_eval.library.library import Library
from casmi_eval.plan.config import Method
from casmi_eval.plan.declarations import declarations
from casmi_eval.plan.frozen_model import open_model
from casmi_eval.predictor.loaded_method import Databases, LoadedMethod
from casmi_eval.settings import Mix, Panel
from casmi_eval.stored.formats import EARLIER_DATABASES
from casmi_eval.support.code_hashes import code_hash

BUNDLE_FILE = "bundle.json"
BUNDLE_FORMAT_VERSION = 3
CATALOG, INDEX, DATABASE, PRIORS, MODEL, WHEELS = "catalog", "index", "database", "priors", "model", "wheels"
WIDE_DATABASE, WIDE_PRIORS = "wide_database", "wide_priors"
SIMULATED = "The library or the model is the simulated example's. It cannot identify real spectra."


@dataclass(frozen=True)
class Opened:
    """A method that is ready to predict, and what its user should be told."""

    method: LoadedMethod
    group_by: str | None
    warnings: list[str]
    mix: Mix | None  # None if it is to be inferred
    inputs: tuple[Path, ...] = ()  # the files and folders that it was made from
    link_features: bool = True


def storing_code() -> dict[str, str]:
    """Hashes of the code that lays out the stored library and database."""
    return {rule: code_hash(*declarations().steps[rule].modules) for rule in (CATALOG, INDEX, DATABASE)}


def open_bundle(folder: Path) -> Opened:
    record = read_record(folder / BUNDLE_FILE, BUNDLE_FORMAT_VERSION, "a bundle, as `casmi-eval bundle` writes")
    warnings = [SIMULATED] if record["simulated"] else []
    if record["code"] != storing_code():
        warnings.append(
            f"{folder} was written by other code (casmi-eval {record['casmi_eval']}), so its results may differ here. "
            f"Write it again, or install the wheels in {folder / WHEELS}."
        )
    shards = [folder / DATABASE / str(number) for number in range(record["database_shards"])]
    frozen = open_model(folder / MODEL, Method())
    warnings += frozen.warnings
    earlier = EARLIER_DATABASES.get(record["format_version"])
    database = resolve_name(earlier)(shards) if earlier else Database(shards)
    priors, wide_priors = (folder / name if (folder / name).exists() else None for name in (PRIORS, WIDE_PRIORS))
    wide_shards = [folder / WIDE_DATABASE / str(number) for number in range(record.get("wide_database_shards", 0))]
    databases = Databases(database, priors, WideDatabase(wide_shards) if wide_shards else None, wide_priors)
    library = Library(folder / CATALOG, folder / INDEX)
    method = LoadedMethod(frozen, library, databases, record["identity"], record["k"])
    warnings += method.database_warnings
    mix = Panel(mix=record.get("mix", "auto")).given_mix
    return Opened(method, record["group_by"], warnings, mix, link_features=record.get("link_features", True))
