"""From TREC files to MAP, NDCG and MRR, each as a whole process: casmi-eval against ranx and pytrec_eval.

python benchmarks/ranking_measures.py [--queries 10000] [--results 1000] [--repeats 1] [--shuffled]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

PYTREC_EVAL = """
import json, sys, pytrec_eval
names = {"map": "map", "ndcg": "ndcg", "mrr": "recip_rank"}
with open(sys.argv[1]) as qrels, open(sys.argv[2]) as run:
    evaluator = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(qrels), set(names.values()))
    rows = evaluator.evaluate(pytrec_eval.parse_run(run)).values()
print(json.dumps({"run": {ours: sum(row[name] for row in rows) / len(rows) for ours, name in names.items()}}))
"""
RANX = """
import json, sys, ranx
qrels, run = ranx.Qrels.from_file(sys.argv[1], kind="trec"), ranx.Run.from_file(sys.argv[2], kind="trec")
print(json.dumps({"run": ranx.evaluate(qrels, run, ["map", "ndcg", "mrr"])}))
"""
TOOLS = {
    "casmi-eval": ["-m", "casmi_eval", "metrics", "-m", "map", "-m", "ndcg", "-m", "mrr", "--json"],
    "pytrec_eval": ["-c", PYTREC_EVAL],
    "ranx": ["-c", RANX],
}
N_DOCUMENTS = 8_000_000
N_JUDGED = 40


def write_files(folder: Path, n_queries: int, n_results: int, shuffled: bool) -> list[Path]:
    """Scores never tie, as ranx would break ties otherwise. Some judged documents are not retrieved."""
    generator = np.random.default_rng(0)
    paths = [folder / "qrels.txt", folder / "run.txt"]
    with paths[0].open("w") as qrels, paths[1].open("w") as run:
        for query in range(n_queries):
            documents = generator.choice(N_DOCUMENTS, n_results + N_JUDGED, replace=False)
            for document in generator.choice(documents, N_JUDGED, replace=False):
                qrels.write(f"q{query} 0 d{document} {generator.integers(4)}\n")
            scores = np.sort(generator.choice(300_000, n_results, replace=False))[::-1] / 10_000
            lines = [
                f"q{query} Q0 d{document} {rank} {score:.4f} run\n"
                for rank, (document, score) in enumerate(zip(documents.tolist(), scores.tolist(), strict=False), 1)
            ]
            if shuffled:
                generator.shuffle(lines)
            run.writelines(lines)
    return paths


def measure(tool: str, paths: list[Path]) -> tuple[float, float, float, dict[str, float]]:
    """Wall seconds, CPU seconds, peak GB and the means."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *TOOLS[tool], *paths], stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{tool} failed")
    (means,) = json.loads(output).values()
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6, means


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queries", type=int, default=10_000)
    parser.add_argument("--results", type=int, default=1_000)
    parser.add_argument("--repeats", type=int, default=1, help="the fastest counts")
    parser.add_argument("--shuffled", action="store_true", help="write each query's lines in random order")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        small = write_files(Path(folder), 20, 100, arguments.shuffled)
        for tool in TOOLS:  # Fills Numba's cache, so that ranx is not timed on its first compilation.
            measure(tool, small)
        paths = write_files(Path(folder), arguments.queries, arguments.results, arguments.shuffled)
        results = {
            tool: min((measure(tool, paths) for _ in range(arguments.repeats)), key=lambda result: result[0])
            for tool in TOOLS
        }
    our_wall, our_cpu, _, our_means = results["casmi-eval"]
    print("| Tool | Wall, s | Ratio | CPU, s | Ratio | Peak memory, GB |\n|---|---|---|---|---|---|")
    for tool, (wall, cpu, peak_gb, means) in results.items():
        print(f"| {tool} | {wall:.1f} | {wall / our_wall:.1f} | {cpu:.1f} | {cpu / our_cpu:.1f} | {peak_gb:.1f} |")
        if any(abs(means[name] - value) > 1e-9 for name, value in our_means.items()):
            raise SystemExit(f"{tool} gives {means}, but casmi-eval {our_means}")


if __name__ == "__main__":
    main()
