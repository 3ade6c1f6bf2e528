"""What a wide database gains and costs, with CASMI 2016's lists and ChEMBL standing in for PubChem.

python benchmarks/wide.py FOLDER [PART ...] [--outdir DIR]

One model is fitted for the practice contest with the stand-in as `wide_structures`, and used frozen. Its peer `merged`
is fitted with the stand-in added to `structures`. The parts are:

fit          the practice contest with and without the stand-in, and the cascade's recall on panels
casmi2016    with and without it
removed      the same with half, and with all, of the answers taken out of `structures`, and a model fitted without them
merged       CASMI 2016 with one merged database, which has every answer either way
other_labs   pooled, with and without it
"""

import argparse
import json
import sys
from pathlib import Path

import pandas as pd
from practice import config_of, pooled_laboratories, scores_of
from timed_run import run_config

from casmi_eval.chem.identity.keys import stable_hash
from casmi_eval.chem.identity.skeletons import written_skeletons

BOTH = {"default": {}, "without": {"wide": False}}
PARTS = ("fit", "casmi2016", "removed", "merged", "other_labs")


def stand_in(folder: Path, outdir: Path) -> list[str]:
    lists = outdir / "casmi2016_lists.csv"
    if not lists.exists():
        outdir.mkdir(parents=True, exist_ok=True)
        pd.read_csv(folder / "casmi2016/candidates.csv.gz")["smiles"].drop_duplicates().to_csv(lists, index=False)
    return [str(lists), str(folder / "chembl_subset.csv.gz")]


def without_answers(folder: Path, share: float, target: Path) -> str:
    """Write the practice database without any row that has the skeleton of one of this share of the answers."""
    answers = sorted(set(pd.read_csv(folder / "casmi2016/solution.csv")["smiles"]), key=stable_hash)
    removed = set(written_skeletons(answers[: round(share * len(answers))]).values())
    table = pd.read_csv(folder / "practice/structures.csv.gz", dtype=str, keep_default_na=False)
    components = table["canonical_smiles"].str.split(".").explode()
    skeletons = written_skeletons(components)
    is_removed = pd.Series([skeletons.get(text) in removed for text in components], components.index)
    table[~is_removed.groupby(level=0).any()].to_csv(target, index=False)
    return str(target)


def run(name: str, config: dict) -> None:
    print(f"== {name}: {run_config(config, '--quiet', 'all')}", flush=True)
    for method in config.get("methods", ["default"]):
        result = Path(config["outdir"]) / method
        scores_of(result)
        findings = json.loads((result / "findings.json").read_text())
        print(f"  share only in the wide database, inferred: {findings.get('forecast', {}).get('only_wide_share')}")
        for effect in findings.get("wide", []):
            print(f"  {effect}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help="by default all")
    parser.add_argument("--outdir", type=Path, default=Path("results/benchmarks"))
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        sys.exit(f"unknown part {unknown.pop()}")
    folder, outdir, parts = arguments.folder, arguments.outdir / "wide", arguments.parts or PARTS
    practice, wide = config_of("default", folder, arguments.outdir), stand_in(folder, outdir)
    casmi = {"queries": str(folder / "casmi2016/test.parquet"), "solution": str(folder / "casmi2016/solution.csv")}
    fitted = practice | {"wide_structures": wide, "methods": BOTH}
    frozen = fitted | {"model": str(outdir / "fit/default/model")}
    merged = practice | {"structures": [practice["structures"], *wide], "tune_like": practice["queries"]}
    configs = {"fit": fitted, "casmi2016": frozen | casmi, "merged": merged | casmi}
    for part in parts:
        if part == "removed":
            # Generation learns from `structures`, so the model of the other parts has seen the answers.
            without_all = without_answers(folder, 1.0, outdir / "without_all.csv")
            without_half = without_answers(folder, 0.5, outdir / "without_half.csv")
            refitted = {"structures": without_all, "tune_like": practice["queries"], "outdir": str(outdir / "all")}
            run("all", fitted | casmi | refitted)
            model = str(outdir / "all/default/model")
            run("half", fitted | casmi | {"structures": without_half, "model": model, "outdir": str(outdir / "half")})
        else:
            config = frozen | pooled_laboratories(folder, outdir / "pooled") if part == "other_labs" else configs[part]
            run(part, config | {"outdir": str(outdir / part)})


if __name__ == "__main__":
    main()
