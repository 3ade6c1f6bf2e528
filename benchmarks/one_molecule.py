"""The median time of one molecule with a bundle, in this release or an earlier one; and memory over many calls.

python benchmarks/one_molecule.py CONFIG.yaml FOLDER [CALLS]

FOLDER holds a Parquet file for each molecule, and gets the bundle, without its wheels, and `seconds.txt`.
"""

import sys
import time
import warnings
from contextlib import suppress
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import psutil

import casmi_eval
from casmi_eval.bundle import wheels
from casmi_eval.cli.main import main as command


def main(config: str, folder: Path, n_calls: int) -> None:
    warnings.simplefilter("ignore")
    wheels.download_wheels = lambda *_: None
    bundle, files = folder / "bundle", sorted(folder.glob("*.parquet"))
    if not bundle.exists():
        command(["bundle", "--configfile", config, "--out", str(bundle)])
    predict = partial(casmi_eval.predict, bundle=bundle)
    with suppress(AttributeError):
        predict = casmi_eval.Predictor(bundle).predict
    seconds = []
    for number, file in enumerate(islice(cycle(files), n_calls or len(files)), 1):
        start = time.perf_counter()
        predict(file)
        seconds.append(time.perf_counter() - start)
        if n_calls and number % (n_calls // 10) == 0:
            memory = psutil.Process().memory_info()
            print(f"{number:,} calls: {(memory.rss - memory.shared) / 1e6:.0f} MB", flush=True)
    (folder / "seconds.txt").write_text(str(median(seconds[1:])))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else 0)
