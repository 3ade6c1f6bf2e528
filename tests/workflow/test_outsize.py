"""Outsize input is refused, and a pathological structure stalls nothing, in a process with little memory and time."""

import gzip
import json
import subprocess
import sys

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from rdkit import Chem
from rdkit.Chem.Descriptors import ExactMolWt

from casmi_eval.engine.local import make
from casmi_eval.support import limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory with Linux's RLIMIT_DATA")

CAPPED = """
import json, resource, sys, time
from casmi_eval.support.errors import InputError
from casmi_eval.plan.running.dag import Dag
from casmi_eval.plan.predict import Fitted
from casmi_eval.engine.local import make

resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(sys.argv[2]),) * 2)
config = json.loads(sys.argv[1])
result = Dag(config, []).plan.methods["default"].result
# Also the learned ranker's evidence, as far as it needs no training.
evidence = Dag(config | {"ranker": "learned"}, []).plan.methods["default"].steps.sets.submitted.evidence(Fitted())
try:
    for step in [*result.lineage(), *(shards[0] for shards in evidence.values())]:
        print(f"{time.process_time():.1f} s: {step.rule}", file=sys.stderr, flush=True)
        make(step)
    print(f"{time.process_time():.1f} s: done", file=sys.stderr)
    print(result.folder)
except InputError as error:
    print(error)
"""
FULLERENE = (
    "c12c3c4c5c1c1c6c7c2c2c8c3c3c9c4c4c%10c5c5c1c1c6c6c%11c7c2c2c7c8c3c3c8c9c4c4c9c%10c5c5c1c1c6c6c%11c2c2c7c3c3c8c4c4"
    "c9c5c1c1c6c2c3c41"
)
# Each family shares a skeleton, so that only their keys can tell its members apart.
PATHOLOGICAL = {
    "fullerene": [FULLERENE],
    "chain": ["C" * 250, "C" * 125 + "(C)" + "C" * 124],
    "polyketide": ["C" + "C(=O)C" * 30, "C" + "C(O)=C" * 30, "C" + "C(=O)C" * 15 + "C(O)=C" * 15],
    "peptide": ["NC(C)C(=O)" * 49 + "O", "NC(C)C(O)=" * 48 + "NC(C)C(=O)O"],
}


def run_capped(config, cpu_seconds):
    command = [sys.executable, "-c", CAPPED, json.dumps(config, default=str), str(cpu_seconds)]
    run = subprocess.run(command, capture_output=True, text=True)
    print(run.stderr)
    assert run.returncode == 0
    return run.stdout.strip()


def with_spectra(source, target, masses_da, **columns):
    """`source` with more spectra: its first protonated one, moved to each of these masses."""
    table = pq.read_table(source)
    first = next(row for row in table.slice(0, 200).to_pylist() if row["adduct"] == "[M+H]+")
    rows = [
        first
        | {"precursor_mz": mass_da + 1.007276}
        | {name: values[number] for name, values in columns.items() if name in first}
        for number, mass_da in enumerate(masses_da)
    ]
    pq.write_table(pa.concat_tables([table, pa.Table.from_pylist(rows, table.schema)]), target)
    return target


@pytest.mark.slow
def test_pathological_structures_in_library_database_and_solution_stall_nothing(tmp_path, example, example_config):
    members = [smiles for family in PATHOLOGICAL.values() for smiles in family]
    names, answers = list(PATHOLOGICAL), [family[-1] for family in PATHOLOGICAL.values()]

    def masses(texts):
        return [ExactMolWt(Chem.MolFromSmiles(text)) for text in texts]

    library = with_spectra(
        example / "train.parquet",
        tmp_path / "train.parquet",
        masses(members),
        normalized_smiles=members,
    )
    queries = with_spectra(
        example / "test.parquet", tmp_path / "test.parquet", masses(answers), molecule_id=names, spectrum_id=names
    )
    too_large = ["C" * (limits.MAX_HEAVY_ATOMS + 1), "C" * 100_000]
    pd.DataFrame({"smiles": members + too_large}).to_csv(tmp_path / "more.csv", index=False)
    solution = pd.read_csv(example / "solution.csv", dtype=str, keep_default_na=False)[["molecule_id", "smiles"]]
    solution = pd.concat([solution, pd.DataFrame({"molecule_id": names, "smiles": answers})])
    solution.to_csv(tmp_path / "solution.csv", index=False)
    files = {"library": library, "queries": queries, "solution": tmp_path / "solution.csv"}

    result = run_capped(
        example_config | files | {"structures": [example_config["structures"], tmp_path / "more.csv"]}, 300
    )

    ranks = pd.read_csv(f"{result}/molecules.csv", dtype={"molecule_id": str}).set_index("molecule_id")["rank"]
    assert ranks[names].between(1, 3).all()
    causes = set(pd.read_csv(f"{result}/skipped.csv")["cause"])
    assert f"more than {limits.MAX_HEAVY_ATOMS} heavy atoms" in causes
    assert any("longer than" in cause for cause in causes)


def test_too_many_listed_candidates_are_refused(tmp_path, example, example_config, method_of):
    make(method_of().steps.sources.index)
    molecule = pd.read_csv(example / "solution.csv", dtype=str)["molecule_id"][0]
    rows = (f"{molecule},[{number}CH4]\n" for number in range(limits.MAX_CANDIDATES_PER_MOLECULE + 1))
    (tmp_path / "lists.csv.gz").write_bytes(gzip.compress(("molecule_id,smiles\n" + "".join(rows)).encode()))
    message = run_capped(example_config | {"candidates": tmp_path / "lists.csv.gz"}, 60)
    assert f"molecule {molecule!r} has 200,001 candidates; the limit is 200,000. Shorten its list" in message
