"""How far a new seed moves molecules, and how many molecules it takes to see a small real change.

python benchmarks/refits.py luck OLD NEW [OLD NEW ...]     results of one method, fitted with two seeds
python benchmarks/refits.py power OLD NEW [OLD NEW ...]    results of one fit, with a small real change
python benchmarks/refits.py steady CONTEST OUT [--changes NAME ...] [--configfile YAML] [--cores N]

Each pair of result folders is on the same queries, with answers. The pairs are pooled.

`steady` fits the default method on a contest's folder, such as the practice contest's, and again after each change. It
counts the first guesses that differ. Keys of the config file, such as `queries` or `work_dir`, replace the contest's.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pyarrow.parquet as pq
import yaml

from casmi_eval.chem.identity.keys import stable_hash
from casmi_eval.comparison.close_calls import LEAST_PROBABILITY, LUCKY_CHANGE, is_close_call
from casmi_eval.comparison.diff import diff_results
from casmi_eval.engine.local import make
from casmi_eval.plan.config import load_config
from casmi_eval.plan.config_loading import merged
from casmi_eval.plan.plan import Plan
from casmi_eval.results.folders import load_result

Z_OF_TEST_AND_POWER = 1.96 + 0.84  # p < 0.05, four times in five
Config = dict[str, Any]


def moves(old: Path, new: Path) -> pd.DataFrame:
    table = diff_results(load_result(old), load_result(new)).molecules
    logs = np.log(table[["old_probability", "new_probability"]].clip(lower=LEAST_PROBABILITY))
    return table.assign(log_change=logs["new_probability"] - logs["old_probability"])


def passing_share(table: pd.DataFrame, bound: float) -> float:
    changes = table["delta"].to_numpy()
    return float(((changes != 0) & ~is_close_call(changes, table["probability_change"].to_numpy(), bound)).mean())


def print_luck(name: str, table: pd.DataFrame) -> None:
    bound = next(bound for bound in np.arange(0, 1.01, 0.01) if passing_share(table, bound) <= 0.01)
    print(
        f"{name}: n = {len(table)}, {(table['delta'] != 0).mean():.1%} move, {passing_share(table, LUCKY_CHANGE):.1%} "
        f"pass {LUCKY_CHANGE}, and 1% pass {bound:.2f}"
    )


def print_power(name: str, table: pd.DataFrame) -> None:
    for measure, column in (("MRR", "delta"), ("log probability", "log_change")):
        changes = table[column]
        effect = changes.mean() / changes.std()
        z = effect * len(table) ** 0.5
        print(
            f"{name}, {measure}: n = {len(table)}, change {changes.mean():+.4f}, z = {z:+.1f}; "
            f"it takes {(Z_OF_TEST_AND_POWER / effect) ** 2:,.0f} molecules"
        )


def reordered(config: Config, out: Path) -> Config:
    rng, library = np.random.default_rng(0), pq.read_table(config["library"])
    pq.write_table(library.take(rng.permutation(len(library))), out / "reordered.parquet")
    structures = pd.read_csv(config["structures"], dtype=str, keep_default_na=False)
    structures.sample(frac=1, random_state=rng).to_csv(out / "reordered.csv", index=False)
    return {"library": str(out / "reordered.parquet"), "structures": str(out / "reordered.csv")}


def one_removed(config: Config, out: Path) -> Config:
    """The library without the structure whose key has the least hash."""
    library = pq.read_table(config["library"])
    key = min(pc.unique(library["inchikey14"].drop_null()).to_pylist(), key=stable_hash)
    is_removed = pc.equal(library["inchikey14"], key).fill_null(False)
    print(f"Removing {key}, with {pc.sum(is_removed)} spectra.", flush=True)
    pq.write_table(library.filter(pc.invert(is_removed)), out / "one_removed.parquet")
    return {"library": str(out / "one_removed.parquet")}


def new_training_seed(config: Config, _: Path) -> Config:
    loaded = load_config(config)
    return {"seed": loaded.seed + 1, "panel": {"seed": loaded.panel_seed}}


def new_seed(config: Config, _: Path) -> Config:
    return {"seed": load_config(config).seed + 1, "panel": {"seed": None}}


CHANGES = {change.__name__: change for change in (reordered, one_removed, new_training_seed, new_seed)}


def first_guesses(config: Config, cores: int) -> pd.Series:
    folder = make(Plan(load_config(config)).methods["default"].ranking, cores)
    submission = pd.read_csv(folder / "submission.csv", dtype=str, keep_default_na=False, index_col="molecule_id")
    return submission["smiles"].str.split(";").str[0]


def print_steadiness(arguments: argparse.Namespace) -> None:
    out = arguments.out.absolute()
    out.mkdir(parents=True, exist_ok=True)
    files = {"library": "train.parquet", "structures": "structures.csv.gz", "queries": "test.parquet"}
    config: Config = {key: str(arguments.contest.absolute() / name) for key, name in files.items()}
    config["outdir"] = str(out)
    if arguments.configfile:
        config |= yaml.safe_load(arguments.configfile.read_bytes())
    before = first_guesses(config, arguments.cores)
    for name in arguments.changes:
        after = first_guesses(merged(config, CHANGES[name](config, out)), arguments.cores)
        n_changed = (after.reindex(before.index) != before).sum()
        print(f"{name}: {n_changed} of {len(before)} first guesses changed", flush=True)


def print_pairs(arguments: argparse.Namespace) -> None:
    pairs = zip(arguments.folders[::2], arguments.folders[1::2], strict=True)
    tables = {str(new): moves(old, new) for old, new in pairs}
    for name, table in (tables | {"pooled": pd.concat(tables.values())}).items():
        (print_luck if arguments.what == "luck" else print_power)(name, table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    modes = parser.add_subparsers(dest="what", required=True)
    for name in ("luck", "power"):
        modes.add_parser(name).add_argument("folders", nargs="+", type=Path)
    steady = modes.add_parser("steady")
    steady.add_argument("contest", type=Path)
    steady.add_argument("out", type=Path)
    steady.add_argument("--changes", nargs="+", choices=CHANGES, default=list(CHANGES))
    steady.add_argument("--configfile", type=Path)
    steady.add_argument("--cores", type=int, default=1)
    arguments = parser.parse_args()
    (print_steadiness if arguments.what == "steady" else print_pairs)(arguments)


if __name__ == "__main__":
    main()
