"""Index build and analog search beside `ms_entropy` and matchms: positive mode, 0.01 Da, one core each.

python benchmarks/search.py LIBRARY.parquet QUERIES.parquet [--queries 200] [--without-matchms]

Each build runs in a process of its own, from the Parquet file to a searchable index; neither reads structures.
Every search then gets the very peaks that `ms_entropy` cleaned, and gives the 50 best hits.
"""

import argparse
import multiprocessing
import os
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from casmi_eval.settings import Peaks, Search

TOP, PEAKS, SEARCH = 50, Peaks(), Search()
PEER_CLEANING = {
    "noise_threshold": PEAKS.min_relative_intensity,
    "min_ms2_difference_in_da": PEAKS.merge_da,
    "max_peak_num": PEAKS.max_peaks,
}


def peak_gb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def peer_spectra(path: Path):
    columns = ["precursor_mz", "ionization_mode", "ms2_mzs", "ms2_normalized_intensities"]
    for batch in pq.ParquetFile(path).iter_batches(8000, columns=columns, use_threads=False):
        batch = batch.filter(pc.equal(batch["ionization_mode"], "positive"))
        peaks = np.column_stack([batch[name].flatten().to_numpy() for name in columns[2:]]).astype(np.float32)
        ends = pc.list_value_length(batch["ms2_mzs"]).to_numpy().cumsum()
        for precursor_mz, own in zip(batch["precursor_mz"].to_pylist(), np.split(peaks, ends[:-1]), strict=False):
            yield {"precursor_mz": precursor_mz, "peaks": own}


def save_cleaned(path: Path, spectra: list[dict]) -> None:
    np.savez(
        path,
        precursor_mz=np.array([spectrum["precursor_mz"] for spectrum in spectra]),
        offsets=np.cumsum([0, *(len(spectrum["peaks"]) for spectrum in spectra)]),
        peaks=np.concatenate([spectrum["peaks"] for spectrum in spectra]),
    )


def run_ms_entropy(library: Path, queries: Path, n_queries: int, folder: Path) -> dict:
    from ms_entropy import FlashEntropySearch

    pa.set_cpu_count(1)
    start = time.perf_counter()
    index = FlashEntropySearch(max_ms2_tolerance_in_da=SEARCH.tolerance_da)
    cleaned = index.build_index(list(peer_spectra(library)), max_indexed_mz=3000.00005, **PEER_CLEANING)
    result = {"build_s": time.perf_counter() - start, "build_gb": peak_gb()}
    asked = [
        query | {"peaks": index.clean_spectrum_for_search(**query, **PEER_CLEANING)} for query in peer_spectra(queries)
    ]
    asked = [query for query in asked if len(query["peaks"])][:n_queries]
    start, hits, scores = time.perf_counter(), [], []
    for query in asked:
        found = index.hybrid_search(**query, ms2_tolerance_in_da=SEARCH.tolerance_da)
        hits.append(np.argpartition(-found, TOP)[:TOP])
        scores.append(found[hits[-1]])
    result["search_s"] = (time.perf_counter() - start) / len(asked)
    del index
    save_cleaned(folder / "library.npz", cleaned)
    save_cleaned(folder / "queries.npz", asked)
    return result | {"hits": np.array(hits), "scores": np.array(scores), "n_spectra": len(cleaned)}


def run_matchms(folder: Path) -> float:
    """Seconds a query. It indexes on every call, so the time of a call with one query is taken off."""
    os.environ["TQDM_DISABLE"] = "1"
    from matchms import Spectrum
    from matchms.similarity import FlashSimilarity

    def load(name: str) -> list:
        stored = dict(np.load(folder / name))
        pieces = np.split(stored["peaks"].astype(float), stored["offsets"][1:-1])
        return [
            Spectrum(own[:, 0], own[:, 1], {"precursor_mz": float(precursor_mz)}, metadata_harmonization=False)
            for own, precursor_mz in zip(pieces, stored["precursor_mz"], strict=True)
        ]

    library, queries = load("library.npz"), load("queries.npz")
    flash = FlashSimilarity(matching_mode="hybrid", tolerance=SEARCH.tolerance_da, noise_cutoff=0, dtype=np.float32)
    flash.matrix(queries[:2], library[:100], n_jobs=1)
    seconds = []
    for asked in (queries[:1], queries):
        start = time.perf_counter()
        np.argpartition(-flash.matrix(asked, library, n_jobs=1), TOP, axis=1)
        seconds.append(time.perf_counter() - start)
    return (seconds[1] - seconds[0]) / (len(queries) - 1)


def write_index(folder: Path, batches) -> None:
    from casmi_eval.library.inverted_index import spectra_arrays, write_postings
    from casmi_eval.support.arrays import save_arrays

    save_arrays(folder, map(spectra_arrays, batches))
    write_postings(folder)


def build_own(library: Path, folder: Path) -> dict:
    from casmi_eval.io.spectra.reading import read_spectra
    from casmi_eval.library.peaks import clean_spectra
    from casmi_eval.library.skipped import ignore

    def batches():
        for table in read_spectra(library, role="library", on_skip=ignore):
            yield clean_spectra(table.filter(pc.greater(table["polarity"], 0)), PEAKS)

    pa.set_cpu_count(1)
    write_index(folder / "warm-up", [next(batches())])  # Loads the compiled kernels, as imports are left out too.
    start = time.perf_counter()
    write_index(folder / "own", batches())
    return {"build_s": time.perf_counter() - start, "build_gb": peak_gb()}


def search_own(folder: Path) -> dict:
    from casmi_eval.library.inverted_index import InvertedIndex
    from casmi_eval.library.peaks import clean_spectra
    from casmi_eval.support.parallel import map_threads

    def load(name: str):
        stored = dict(np.load(folder / name))
        lists = [pa.ListArray.from_arrays(stored["offsets"], column.astype(float)) for column in stored["peaks"].T]
        count = len(stored["precursor_mz"])
        # A high charge and no window, so that cleaning removes nothing more.
        columns = {
            "precursor_mz": stored["precursor_mz"],
            "adduct": ["[M+3H]3+"] * count,
            "polarity": np.ones(count, "i1"),
        }
        untouched = Peaks(min_relative_intensity=0, merge_da=1e-6, precursor_window_da=0, max_peaks=1000)
        return clean_spectra(pa.table(columns | {"mzs": lists[0], "intensities": lists[1]}), untouched)

    write_index(folder / "same-peaks", [load("library.npz")])
    index, queries = InvertedIndex(folder / "same-peaks"), load("queries.npz")
    rows = np.arange(len(queries.polarity))

    def search(part: np.ndarray) -> tuple:
        return index.top_hits(queries, part, SEARCH, TOP, shifted=True)

    hits, scores = search(rows)  # Also brings the mapped index into memory, where the peers' is.
    parts, seconds = np.array_split(rows, 8) * 5, {}
    for threads in (1, 2):
        start = time.perf_counter()
        list(map_threads(search, parts, threads, "Searching"))
        seconds[threads] = (time.perf_counter() - start) / len(rows) / 5
    return {"hits": hits, "scores": scores, "search_s": seconds[1], "two_threads_s": seconds[2]}


def alone(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def agreement(own: dict, peer: dict) -> str:
    """Hits tied with the 50th may differ, so a hit counts as missed only if it scores clearly above that."""
    missed = sum(
        len(set(theirs[scores > own_scores[-1] + 1e-4]) - set(ours))
        for theirs, scores, ours, own_scores in zip(
            peer["hits"], peer["scores"], own["hits"], own["scores"], strict=True
        )
    )
    equal = np.abs(np.sort(own["scores"]) - np.sort(peer["scores"])) <= 1e-4
    return (
        f"{missed} of ms_entropy's {equal.size} top hits are missed; {equal.mean():.2%} of the scores agree within 1e-4"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("query_file", type=Path)
    parser.add_argument("--queries", type=int, default=200)
    parser.add_argument("--without-matchms", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        peer = alone(run_ms_entropy, arguments.library, arguments.query_file, arguments.queries, folder)
        own = alone(build_own, arguments.library, folder) | alone(search_own, folder)
        print(f"{peer['n_spectra']:,} spectra, {len(own['hits'])} queries; {agreement(own, peer)}")
        print(f"Build: {own['build_s']:.1f} s and {own['build_gb']:.2f} GB, mapped files included")
        print(
            f"  ms_entropy {peer['build_s']:.1f} s and {peer['build_gb']:.2f} GB: "
            f"{peer['build_s'] / own['build_s']:.1f} times the time, "
            f"{peer['build_gb'] / own['build_gb']:.1f} times the memory"
        )
        print(
            f"Search: {1e3 * own['search_s']:.2f} ms a query; "
            f"{own['search_s'] / own['two_threads_s']:.2f} times as fast on two threads"
        )
        print(
            f"  ms_entropy {1e3 * peer['search_s']:.1f} ms: {peer['search_s'] / own['search_s']:.1f} times the time",
            flush=True,
        )
        if not arguments.without_matchms:
            seconds = alone(run_matchms, folder)
            print(f"  matchms {1e3 * seconds:.1f} ms, its build aside: {seconds / own['search_s']:.1f} times the time")


if __name__ == "__main__":
    main()
