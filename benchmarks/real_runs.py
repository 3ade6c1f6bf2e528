"""How a frozen model copes with what laboratories bring: no adducts, whole runs, noise and repeats.

python benchmarks/real_runs.py FOLDER MODEL [PART ...] [--work-dir DIR]

FOLDER holds practice/, other_labs/ and runs/. MODEL is the practice contest's. Each laboratory is a batch of its own.
"""

import argparse
import shutil
import warnings
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from casmi_eval import Predictor
from casmi_eval.chem.identity.keys import quick_formula
from casmi_eval.contest.scorer import score_submission
from casmi_eval.predictor.predictions import Predictions

FALSE_DISCOVERY_RATE = 0.1
NOISE_PEAKS, N_NOISY = (3, 8, 25, 100), 120
COPIED, N_COPIES = "m_2805e409", 200


def judged(predictions: Predictions, solution: pd.DataFrame) -> pd.DataFrame:
    """The annotations of the molecules that have an answer, with how each fared."""
    ranks = pd.Series(score_submission(predictions.submission, solution).ranks, dtype=float)
    answers = solution.set_index("molecule_id")
    table = predictions.annotations.set_index("molecule_id").loc[answers.index]
    return table.assign(
        reciprocal_rank=(1 / ranks).fillna(0),
        is_first=ranks == 1,
        novelty_class=answers.get("novelty_class"),
        has_the_formula=table["likeliest_formula"] == answers["smiles"].map(quick_formula),
        is_kept=table["q_value"] <= FALSE_DISCOVERY_RATE,
    )


def summary(table: pd.DataFrame) -> str:
    by_class = table.groupby("novelty_class")["reciprocal_rank"].mean().round(3).to_dict()
    kept, of_class3 = table[table["is_kept"]], table[table["novelty_class"] == 3]
    return (
        f"n = {len(table)}, MRR {table['reciprocal_rank'].mean():.3f} {by_class}; {len(kept)} kept, "
        f"{1 - kept['is_first'].mean():.1%} wrong; formula {table['has_the_formula'].mean():.1%}, "
        f"of class 3 {of_class3['has_the_formula'].mean():.1%}"
    )


def calibration_error(confidence: pd.Series, is_right: pd.Series) -> float:
    gaps = (confidence.fillna(0) - is_right).groupby((confidence.fillna(0) * 10).clip(upper=9).astype(int)).sum()
    return float(gaps.abs().sum() / len(confidence))


class Bench:
    def __init__(self, folder: Path, predictor: Predictor) -> None:
        self.folder, self.predict = folder, predictor.predict
        self.labs = {
            path.parent.name: (pd.read_parquet(path.with_name("test.parquet")), pd.read_csv(path))
            for path in sorted(folder.glob("other_labs/*/solution.csv"))
        }

    def _each_lab(self, changed: Callable[[pd.DataFrame], pd.DataFrame]) -> pd.DataFrame:
        tables = {}
        for name, (spectra, solution) in self.labs.items():
            predictions = self.predict(changed(spectra))
            is_sodiated = spectra["adduct"].eq("[M+Na]+").groupby(spectra["molecule_id"])
            tables[name] = judged(predictions, solution).assign(any_na=is_sodiated.any(), all_na=is_sodiated.all())
            forecast, shares = predictions.forecast, solution["novelty_class"].value_counts(normalize=True)
            print(f"{name}: {summary(tables[name])}", flush=True)
            print(f"  forecast {forecast['mrr']:.3f} {np.round(forecast['interval'], 3)}", end="; ")
            print(f"mix {np.round(forecast['mix'], 2)} for {shares.sort_index().round(2).to_dict()}")
        pooled = pd.concat(tables)
        print(f"pooled: {summary(pooled)}")
        of_guesses = calibration_error(pooled["confidence"], pooled["is_first"])
        of_formulas = calibration_error(pooled["likeliest_formula_confidence"], pooled["has_the_formula"])
        print(f"  calibration error of guesses {of_guesses:.3f}, of formulas {of_formulas:.3f}")
        for rate in (0.05, 0.1, 0.2):
            kept = pooled[pooled["q_value"] <= rate]
            print(f"  q <= {rate}: {len(kept)} kept, {1 - kept['is_first'].mean():.1%} wrong", flush=True)
        return pooled

    @cached_property
    def clean(self) -> pd.DataFrame:
        return self._each_lab(lambda spectra: spectra)

    def stated(self) -> None:
        print(f"{len(self.clean)} molecules in all")

    def no_adducts(self) -> None:
        before, after = self.clean, self._each_lab(lambda spectra: spectra.drop(columns="adduct"))
        sets = {"all": slice(None), "with a sodiated spectrum": before["any_na"], "only sodiated": before["all_na"]}
        for name, rows in sets.items():
            old, new = (table.loc[rows, "reciprocal_rank"] for table in (before, after))
            print(f"{name}, n = {len(old)}: MRR {old.mean():.4f} with adducts, {new.mean():.4f} without")

    def lichen_run(self) -> None:
        run = self.folder / "runs" / "lichen_standards"
        with TemporaryDirectory() as folder:  # A folder keeps apart the features that the two files number alike.
            for path in run.glob("*.mgf"):
                shutil.copy(path, folder)
            predictions = self.predict(folder)
        ions, ids = pd.read_csv(run / "ions.csv"), predictions.annotations.set_index("feature_id")["molecule_id"]
        ions["molecule_id"] = ids[ions["polarity"] + ":" + ions["feature_id"].astype(str)].to_numpy()
        table, forecast = judged(predictions, ions[["molecule_id", "smiles"]]), predictions.forecast
        print(f"Of {len(table)} ions:", table[["has_the_formula", "is_first", "is_kept"]].sum().to_dict())
        print(f"The run: mix {np.round(forecast['mix'], 2)}, {forecast.get('no_candidate_share')} foreign, ", end="")
        print(f"{forecast['passing']} of {forecast['n']} kept")

    def noise(self) -> None:
        """Random peaks at the precursors of real molecules: one at a time, and among clean spectra."""
        spectra, rng = self.labs["standards"][0], np.random.default_rng(0)
        noisy = spectra.drop_duplicates("molecule_id").sample(N_NOISY, random_state=rng)
        noisy = pd.concat([noisy, noisy[noisy["adduct"] == "[M+H]+"].head(1).assign(precursor_mz=455.2904)])
        counts, ids = [*np.resize(NOISE_PEAKS, N_NOISY), 25], [f"noise_{number}" for number in range(len(noisy))]
        noisy = noisy.assign(
            molecule_id=ids,
            spectrum_id=ids,
            ms2_mzs=[rng.uniform(50, mz, count) for mz, count in zip(noisy["precursor_mz"], counts, strict=True)],
            ms2_normalized_intensities=[rng.uniform(0.02, 1, count) for count in counts],
        )
        batches = {
            "alone": [noisy.iloc[[row]] for row in range(len(noisy))],
            "among clean spectra": [pd.concat([spectra, noisy])],
        }
        for name, own in batches.items():
            table = pd.concat(self.predict(batch).annotations for batch in own).set_index("molecule_id").loc[ids]
            print(f"{name}: of {len(table)}, the greatest confidence is {table['confidence'].max():.3f}, ", end="")
            print(f"the last's {table['confidence'].iloc[-1]:.3f}; the least q-value {table['q_value'].min():.3f}")

    def copies(self) -> None:
        spectra, solution = self.labs["metabolites"]
        own, others = spectra[spectra["molecule_id"] == COPIED], solution[solution["molecule_id"] != COPIED]
        copies = [own.assign(molecule_id=f"copy_{number}", spectrum_id=None) for number in range(N_COPIES)]
        for name, batch in (("without", spectra), ("with", pd.concat([spectra, *copies]))):
            print(
                f"{name} copies: the others' MRR is {judged(self.predict(batch), others)['reciprocal_rank'].mean():.4f}"
            )


PARTS = ("stated", "no_adducts", "lichen_run", "noise", "copies")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; by default all")
    parser.add_argument("--work-dir", default="results/benchmarks/_work")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"unknown part {unknown.pop()}")
    warnings.simplefilter("ignore", UserWarning)  # Fallbacks are expected here.
    practice = arguments.folder / "practice"
    predictor = Predictor(
        library=practice / "train.parquet",
        structures=practice / "structures.csv.gz",
        model=arguments.model,
        config={"work_dir": arguments.work_dir},
    )
    bench = Bench(arguments.folder, predictor)
    for part in arguments.parts or PARTS:
        print(f"== {part}", flush=True)
        getattr(bench, part)()


if __name__ == "__main__":
    main()
