"""Accuracy and cost on the practice contest, on CASMI 2016, and on other laboratories' spectra.

python benchmarks/practice.py FOLDER [PART ...] [--check] [--outdir DIR]

FOLDER holds practice/, casmi2016/ and other_labs/. The parts share one store, so only the first is a cold run.
The part `repeats` fits the default three times, with and without two kinds of evidence, for all of other_labs pooled.
"""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from timed_run import run_config

from casmi_eval.assessment.summary import summarise
from casmi_eval.comparison.diff_text import format_diff
from casmi_eval.contest.scorer import score_submission
from casmi_eval.evidence.registry import DEFAULT_KINDS
from casmi_eval.measures.significance import bootstrap_interval
from casmi_eval.settings import USUAL_MIX

# For all molecules and by class, about 0.02 under the figures of docs/accuracy.md. Raise them with each gain.
FLOORS = {
    "default": {"all": 0.605, "1": 0.825, "2": 0.625, "3": 0.16},
    "untrained": {"all": 0.525, "1": 0.735, "2": 0.57},
}
UNTRAINED = {"untrained": {"ranker": "untrained"}}
ABLATIONS = {
    "known_only": {},
    "one_ranker": {"routing": False},
    **UNTRAINED,
    **{f"no_{kind}": {"evidence": [own for own in DEFAULT_KINDS if own != kind]} for kind in ("analog", "cleavage")},
    **{f"with_{kind}": {"evidence": [*DEFAULT_KINDS, kind]} for kind in ("formula", "fingerprint", "placement")},
}
REPEATS = 3
REPEATED = {
    "default": {},
    **{name: ABLATIONS[name] for name in ("with_formula", "with_fingerprint")},
    "with_both": {"evidence": [*DEFAULT_KINDS, "formula", "fingerprint"]},
}
PARTS = (
    *("default", "untrained", "threshold", "ablation", "noise", "prior", "casmi2016", "searches"),
    *("other_labs", "repeats"),
)


def with_noise(source: Path, target: Path) -> Path:
    """Add 200 weak peaks to each spectrum, which gives about the real contest's count."""
    table, rng = pq.read_table(source), np.random.default_rng(0)
    noise = {
        "ms2_mzs": [rng.uniform(40, precursor_mz + 2, 200) for precursor_mz in table["precursor_mz"].to_pylist()],
        "ms2_normalized_intensities": rng.lognormal(-6, 1.2, (len(table), 200)).clip(max=0.5),
    }
    for name, added in noise.items():
        values = pa.array([np.r_[own, more] for own, more in zip(table[name].to_pylist(), added, strict=True)])
        table = table.set_column(table.column_names.index(name), name, values)
    target.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, target)
    return target


def pooled_laboratories(folder: Path, target: Path) -> dict[str, str]:
    """Write all of other_labs as one set, with the laboratory before each id. Returns its keys of a config."""
    spectra, solutions = [], []
    for laboratory in sorted(path.parent for path in folder.glob("other_labs/*/solution.csv")):
        own = pd.read_parquet(laboratory / "test.parquet")
        answers = pd.read_csv(laboratory / "solution.csv", dtype=str, keep_default_na=False)
        for table in (own, answers):
            for column in table.columns.intersection(["molecule_id", "spectrum_id"]):
                table[column] = f"{laboratory.name}_" + table[column].astype(str)
        spectra.append(own)
        solutions.append(answers)
    if not spectra:
        sys.exit(f"{folder / 'other_labs'} has no folder with a solution.csv")
    target.mkdir(parents=True, exist_ok=True)
    pd.concat(spectra).to_parquet(target / "test.parquet", index=False)
    pd.concat(solutions).to_csv(target / "solution.csv", index=False)
    return {"queries": str(target / "test.parquet"), "solution": str(target / "solution.csv")}


def print_repeats(outdir: Path) -> None:
    """Each ablation against the default, over molecules and fits."""
    for path in sorted(outdir.glob("diffs/default-vs-*/diff.json")):
        print(format_diff(json.loads(path.read_text())))


def config_of(part: str, folder: Path, outdir: Path) -> dict:
    practice, casmi = folder / "practice", folder / "casmi2016"
    files = {
        "library": "train.parquet",
        "structures": "structures.csv.gz",
        "queries": "test.parquet",
        "solution": "solution.csv",
    }
    config = {key: str(practice / name) for key, name in files.items()}
    config |= {"outdir": str(outdir / part), "work_dir": str(outdir / "_work")}
    if part == "noise":
        noisy = with_noise(practice / "test.parquet", outdir / "noisy.parquet")
        return config | {"queries": str(noisy), "tune_like": config["queries"]}
    if part == "repeats":
        pooled = pooled_laboratories(folder, outdir / "pooled")
        return config | pooled | {"tune_like": config["queries"], "repeats": REPEATS, "methods": REPEATED}
    contest = {"queries": "test.parquet", "solution": "solution.csv", "candidates": "candidates.csv.gz"}
    changes = {
        "untrained": {"methods": UNTRAINED},
        "threshold": {"outdir": str(outdir / "default"), "threshold": 0.5},
        "ablation": {"methods": ABLATIONS, "generate": False},
        "prior": {"methods": {"default": {}, "prior": {"prior": "plant_species"}}},
        "casmi2016": {key: str(casmi / name) for key, name in contest.items()},
    }
    return config | changes.get(part, {})


def scores_of(result: Path) -> dict[str, float]:
    """Print a row of the table in docs/reference/benchmarks.md."""
    molecules = pd.read_csv(result / "molecules.csv")
    classes = {"all": molecules} | {
        str(number): molecules[molecules["novelty_class"] == number] for number in (1, 2, 3)
    }
    scores, cells = {}, []
    for name, rows in classes.items():
        if not len(rows):
            cells.append("")
        else:
            scores[name] = rows["reciprocal_rank"].mean()
            cells.append(
                "{:.3f} ({:.3f} to {:.3f})".format(
                    scores[name], *bootstrap_interval(rows["reciprocal_rank"].to_numpy())
                )
            )
    others = molecules.filter(regex="(control|chance|prior)_reciprocal_rank").mean().round(3).to_dict()
    print(f"| {result.name} | {' | '.join(cells)} | first: {(molecules['rank'] == 1).sum()} | {others} |")
    metrics, findings = (json.loads((result / f"{name}.json").read_text()) for name in ("metrics", "findings"))
    if metrics["known_only_mrr"] is not None:
        known_only = {
            name: round(own["known_only_mrr"], 3) for name, own in {"all": metrics, **metrics["by_class"]}.items()
        }
        reach = {
            level: (own["n"], round(own["mrr"], 3)) for level, own in metrics["by_slice"].get("class 3", {}).items()
        }
        print(f"  with the generated structures left out: {known_only}\n  {reach}")
    if forecast := findings.get("forecast"):
        shares = molecules["novelty_class"].value_counts(normalize=True).reindex([1, 2, 3], fill_value=0)
        print(
            f"  forecast {forecast['mrr']:.3f} {np.round(forecast['interval'], 3)}; mix {np.round(forecast['mix'], 2)} "
            f"for {shares.to_numpy().round(2)}; outside {forecast['outside_share']:.2f}"
        )
    return scores


def print_pooled(results: list[Path]) -> None:
    molecules = pd.concat(pd.read_csv(result / "molecules.csv") for result in results)
    metrics = summarise(molecules, k=25, threshold=None)
    print(f"Pooled, n = {metrics['n']}: calibration error {metrics['reliability']['calibration_error']:.3f}")
    print(*metrics["discoveries"], sep="\n")


def run_other_labs(folder: Path, outdir: Path) -> None:
    """The default's frozen model on each set. Their answers are for reporting only: nothing is fitted on them."""
    fitted = config_of("default", folder, outdir)
    run_config(fitted | {"methods": {"default": {}, "known_only": {"generate": False}}})
    results = [Path(fitted["outdir"]) / "default"]
    variants = {
        "": {},
        "_fixed_mix": {"panel": {"mix": list(USUAL_MIX)}},
        "_known_only": {"model": str(Path(fitted["outdir"], "known_only/model"))},
    }
    for laboratory in sorted(path.parent for path in folder.glob("other_labs/*/solution.csv")):
        config = fitted | {
            "queries": str(laboratory / "test.parquet"),
            "solution": str(laboratory / "solution.csv"),
            "model": str(results[0] / "model"),
        }
        for variant, changes in variants.items():
            name = laboratory.name + variant
            own = config | changes | {"outdir": str(outdir / "other_labs" / name)}
            print(f"{name}: {run_config(own, '--quiet', 'all')}", flush=True)
            scores_of(Path(own["outdir"]) / "default")
        results.append(outdir / "other_labs" / laboratory.name / "default")
    print_pooled(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; by default the first")
    parser.add_argument("--check", action="store_true", help="fail if a method scores under the floors")
    parser.add_argument("--outdir", type=Path, default=Path("results/benchmarks"))
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown part {unknown.pop()}")
    faults = []
    for part in arguments.parts or PARTS[:1]:
        if part == "other_labs":
            run_other_labs(arguments.folder, arguments.outdir)
            continue
        config = config_of(part, arguments.folder, arguments.outdir)
        print(f"{part}: {run_config(config, *['export_search_comparison'] * (part == 'searches'))}", flush=True)
        for name in () if part == "searches" else config.get("methods", ["default"]):
            result = Path(config["outdir"]) / name
            scores = scores_of(result)
            if arguments.check and part in FLOORS:
                faults += [
                    f"{name}, class {key}: {scores[key]:.3f} is under {floor}"
                    for key, floor in FLOORS[part].items()
                    if scores[key] < floor
                ]
                reported = json.loads((result / "metrics.json").read_text())["mrr"]
                if abs(score_submission(result / "submission.csv", config["solution"]).mrr - reported) > 1e-9:
                    faults.append(f"{name}: metrics.json differs from the submission's score")
        if part == "repeats":
            print_repeats(Path(config["outdir"]))
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
