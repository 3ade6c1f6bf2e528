"""Time, memory and disk of indexing a made-up database like PubChem, and its speed against a release.

python benchmarks/indexing.py OUTDIR STRUCTURE_FILE ... [--rows 100000000] [--release CLONE] [--threads 1]

The rows are joined from pieces of the structures in the files. OUTDIR gets them as CID-SMILES.gz, and their index.
A CID-SMILES.gz that is already there is used as it is, so PubChem's own can be put in its place.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from made_up_structures import kekule_sample, real_smiles, write_cid_smiles, write_made_up_database

from casmi_eval.chem.graphs.text_prints import text_prints
from casmi_eval.database.wide import WideDatabase
from casmi_eval.database.wide_building import build_wide_database
from casmi_eval.library.masses import MassWindows, window_da

TOLERANCE_PPM = 15
WIDE = "casmi_eval.database.wide_building:build_wide_database"
ORDINARY = "casmi_eval.database.building:build_database"
OF_THE_RELEASE = "casmi_eval.retrieval.database_build:build_database"
# Builds each file after the first argument into the folder that follows it, and prints the CPU time of each.
_BUILDER = """
import pkgutil, sys, time
from pathlib import Path
if int(sys.argv[2]) > 1:
    pkgutil.resolve_name("casmi_eval.support.parallel:allow_forking")()
build = pkgutil.resolve_name(sys.argv[1])
for file, out in zip(sys.argv[3::2], sys.argv[4::2]):
    Path(out).mkdir()
    start = time.process_time()
    build(Path(out), structures=[Path(file)], threads=int(sys.argv[2]))
    print(time.process_time() - start)
"""


def builder(function: str, threads: int, *files_and_folders: Path) -> list[str]:
    return [sys.executable, "-c", _BUILDER, function, str(threads), *map(str, files_and_folders)]


def size_in_bytes(folder: Path, pattern: str = "*") -> int:
    return sum(path.stat().st_size for path in folder.rglob(pattern) if path.is_file())


def compare_compression(files: dict[str, Path], scratch: Path) -> None:
    """Made-up rows must not compress better than as many real ones."""
    for name, file in files.items():
        (scratch / name).mkdir()
        build_wide_database(scratch / name, structures=[file])
        rows = WideDatabase([scratch / name]).rows_within(MassWindows(*np.array([[0], [np.inf], [0]])))
        print(
            f"{len(rows):,} {name} rows: {np.mean([len(smiles) for smiles in rows.smiles]):.1f} characters, "
            f"{size_in_bytes(scratch / name, 'smiles.arrow') / len(rows):.1f} bytes of packed SMILES, "
            f"{size_in_bytes(scratch / name) / len(rows):.1f} bytes in all; "
            f"5%, 50% and 95% of masses below {np.percentile(rows.mass_da, [5, 50, 95]).round()} Da"
        )


def compare_speed(files: dict[str, Path], release: Path, scratch: Path) -> None:
    """Each process first builds a few rows, so that no time is that of imports or of the compiler."""
    few = scratch / "few.gz"
    write_cid_smiles(few, [pa.array(["CCCCO", "CCCCN.Cl", "C[C+](C)C"])])
    of_release = os.environ | {"PYTHONPATH": str(release / "src")}
    builds = {"release": (OF_THE_RELEASE, of_release), "structures": (ORDINARY, None), "wide_structures": (WIDE, None)}
    cpu_s = {}
    for build, (function, environment) in builds.items():
        paths = [path for file in (few, *files.values()) for path in (file, scratch / f"{build}-{file.stem}")]
        done = subprocess.run(builder(function, 1, *paths), env=environment, check=True, stdout=subprocess.PIPE)
        cpu_s[build] = np.array(done.stdout.split()[1:], float)
        for name, own_s, release_s in zip(files, cpu_s[build], cpu_s["release"], strict=True):
            print(f"{build}, {name} rows: {own_s:.2f} CPU s, {release_s / own_s:.2f} times the release's speed")


def index(source: Path, folder: Path, threads: int) -> None:
    """The memory is that of the largest process."""
    start = time.perf_counter()
    process = subprocess.Popen(builder(WIDE, threads, source, folder), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("Indexing failed.")
    print(
        f"{WideDatabase([folder]).n_structures:,} rows: {time.perf_counter() - start:.0f} s, "
        f"{usage.ru_utime + usage.ru_stime:.0f} CPU s, {usage.ru_maxrss / 1e6:.2f} GB of memory, "
        f"{size_in_bytes(folder) / 1e9:.2f} GB of disk, "
        f"of which {size_in_bytes(folder, 'smiles.arrow') / 1e9:.2f} GB are SMILES"
    )


def retrieve(folder: Path) -> None:
    """Of the fullest window at each of some masses."""
    database = WideDatabase([folder])
    grid_da = np.arange(200, 800, 0.002).reshape(12, -1)
    counts = database.count(*window_da(grid_da.ravel(), TOLERANCE_PPM)).reshape(grid_da.shape)
    text_prints(["CCO"])
    for mass_da in grid_da[np.arange(len(grid_da)), counts.argmax(axis=1)]:
        times = [time.process_time()]
        rows = database.rows_within(MassWindows.around([mass_da], TOLERANCE_PPM))
        times.append(time.process_time())
        smiles = rows.smiles
        times.append(time.process_time())
        _, hashes = text_prints(smiles)
        rows_ms, texts_ms, prints_ms = 1000 * np.diff([*times, time.process_time()])
        print(
            f"{mass_da:.3f} Da: {len(rows):,} rows, {len(set(hashes)):,} structures, "
            f"{len(rows.compositions.mass_da):,} compositions; "
            f"CPU ms: {rows_ms:.0f} to find, {texts_ms:.0f} to unpack, {prints_ms:.0f} for prints"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("outdir", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--rows", type=int, default=100_000_000)
    parser.add_argument("--release", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    source, folder = arguments.outdir / "CID-SMILES.gz", arguments.outdir / "index"
    arguments.outdir.mkdir(parents=True, exist_ok=True)
    sample = kekule_sample(real_smiles(arguments.files))
    if not source.exists():
        write_made_up_database(source, sample, arguments.rows)
    index(source, folder, arguments.threads)
    retrieve(folder)
    with tempfile.TemporaryDirectory() as scratch:
        files = {name: Path(scratch, f"{name}.gz") for name in ("real", "made-up")}
        write_cid_smiles(files["real"], [pa.array(sample)])
        write_made_up_database(files["made-up"], sample, len(sample))
        compare_compression(files, Path(scratch))
        if arguments.release:
            compare_speed(files, arguments.release, Path(scratch))


if __name__ == "__main__":
    main()
