"""Time `casmi-eval import-benchmark` on a made-up set of MassSpecGym's size. Its peaks are noise: only size is real.

python benchmarks/import_benchmark.py [--scale 1]
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from made_up_structures import cost_of, isomer_families

# Spectra, and the structures that they are of. Only the test fold's spectra and the total are the real set's.
FOLDS = {"train": (194_119, 25_000), "val": (19_429, 3_400), "test": (17_556, 3_200)}
N_CANDIDATES, MEAN_PEAKS, N_PEAK_LISTS = 256, 60, 10_000
COLUMNS = "identifier mzs intensities smiles precursor_mz adduct instrument_type collision_energy fold"


def peak_lists(generator: np.random.Generator) -> list[str]:
    """The cells `mzs` and `intensities`."""
    cells = []
    for n_peaks in generator.geometric(1 / MEAN_PEAKS, N_PEAK_LISTS):
        columns = (np.sort(generator.uniform(50, 400, n_peaks)).round(5), generator.random(n_peaks))
        cells.append("\t".join(",".join(map(str, values.tolist())) for values in columns))
    return cells


def write_set(table: Path, candidates: Path, scale: float) -> None:
    sizes = {fold: (round(spectra * scale), round(keys * scale)) for fold, (spectra, keys) in FOLDS.items()}
    answers = []
    with candidates.open("w") as file:
        for family in isomer_families(sum(keys for _, keys in sizes.values()), N_CANDIDATES):
            file.write(f"{',' if answers else '{'}{json.dumps(family[0])}: {json.dumps(family)}")
            answers.append(family[0])
        file.write("}")
    peaks = peak_lists(np.random.default_rng(0))
    with table.open("w") as file:
        print(*COLUMNS.split(), sep="\t", file=file)
        for fold, (n_spectra, n_structures) in sizes.items():
            own, answers = answers[:n_structures], answers[n_structures:]
            for number in range(n_spectra):
                cells = (f"{fold}{number}", peaks[number % len(peaks)], own[number % len(own)])
                print(*cells, 401.1234, "[M+H]+", "Orbitrap", 30.0, fold, sep="\t", file=file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1)
    scale = parser.parse_args().scale
    with tempfile.TemporaryDirectory() as scratch:
        table, candidates, out = (Path(scratch) / name for name in ("set.tsv", "candidates.json", "out"))
        write_set(table, candidates, scale)
        print(f"table {table.stat().st_size / 1e6:.0f} MB, candidates {candidates.stat().st_size / 1e6:.0f} MB")
        print(cost_of("import-benchmark", table, "--candidates", candidates, "--out", out))
        print((out / "import.json").read_text())


if __name__ == "__main__":
    main()
