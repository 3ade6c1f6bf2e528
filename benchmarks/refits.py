"""How far a new seed moves molecules, and how many molecules it takes to see a small real change.

python benchmarks/refits.py luck OLD NEW [OLD NEW ...]     results of one method, fitted with two seeds
python benchmarks/refits.py power OLD NEW [OLD NEW ...]    results of one fit, with a small real change

Each pair of result folders is on the same queries, with answers. The pairs are pooled.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from casmi_eval.comparison.close_calls import LEAST_PROBABILITY, LUCKY_CHANGE, is_close_call
from casmi_eval.comparison.diff import diff_results
from casmi_eval.results.folders import load_result

Z_OF_TEST_AND_POWER = 1.96 + 0.84  # p < 0.05, four times in five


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("luck", "power"))
    parser.add_argument("folders", nargs="+", type=Path)
    arguments = parser.parse_args()
    pairs = zip(arguments.folders[::2], arguments.folders[1::2], strict=True)
    tables = {str(new): moves(old, new) for old, new in pairs}
    for name, table in (tables | {"pooled": pd.concat(tables.values())}).items():
        (print_luck if arguments.what == "luck" else print_power)(name, table)


if __name__ == "__main__":
    main()
