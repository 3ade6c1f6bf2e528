"""Size and opening time of a report on many molecules, made by repeating those of a result.

python benchmarks/large_report.py results/default [--molecules 10000]
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import pandas as pd
from playwright.sync_api import sync_playwright

from casmi_eval.assessment.summary import summarise
from casmi_eval.report.result.page import write_report
from casmi_eval.results import details, layout
from casmi_eval.results.folders import load_result, read_findings


def repeated(table: pd.DataFrame, copies: pd.DataFrame) -> pd.DataFrame:
    return copies.merge(table, on="molecule_id").drop(columns="molecule_id").rename(columns={"copy": "molecule_id"})


def write_large_report(source: Path, n_molecules: int, folder: Path) -> Path:
    result = load_result(source)
    copies = result.molecules[["molecule_id"]].sample(n_molecules, replace=True, random_state=0)
    copies["copy"] = [f"feature_{number}" for number in range(n_molecules)]
    own = shutil.copytree(source / layout.DETAILS, folder / layout.DETAILS)
    for name in (layout.DETAIL_ANNOTATIONS, layout.DETAIL_CANDIDATES, layout.DETAIL_PEAKS, layout.DETAIL_REFERENCES):
        repeated(pd.read_parquet(own / name), copies).to_parquet(own / name)
    molecules, page = repeated(result.molecules, copies), folder / "report.html"
    metrics = summarise(molecules, k=result.run["k"], threshold=None)
    started_s = time.process_time()
    write_report(
        page,
        molecules=molecules,
        metrics=metrics,
        run=result.run,
        findings=read_findings(source),
        details=details.Details.of_result(folder),
    )
    print(f"Written in {time.process_time() - started_s:.1f} s of processor time: {page.stat().st_size / 1e6:.1f} MB")
    return page


def time_in_chromium(path: Path) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        actions = {
            "Open the page": lambda: page.goto(path.as_uri()),
            "Open a row": lambda: page.locator(".row").first.click(),
            "Sort": lambda: page.get_by_role("button", name="First guess").click(),
            "Search": lambda: page.get_by_label("Search").fill("feature_99"),
        }
        for name, action in actions.items():
            started_s = time.perf_counter()
            action()
            print(f"{name}: {time.perf_counter() - started_s:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("result", type=Path, help="a method's folder, with answers")
    parser.add_argument("--molecules", type=int, default=10_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        time_in_chromium(write_large_report(arguments.result, arguments.molecules, Path(scratch)))
