"""Outsize input is refused, and long input streams, in a process with little memory and time."""

import base64
import gzip
import json
import os
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from casmi_eval.support import limits
from casmi_eval.support.errors import InputError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory with Linux's RLIMIT_DATA")

MIB = 2**20
INPUTS = Path(__file__).parents[1] / "data" / "inputs"
READER = """
import json, resource, sys
from pathlib import Path
import pandas
from casmi_eval.support.errors import InputError
from casmi_eval.io.spectra.reading import read_spectra
from casmi_eval.io.structures.reading import read_structures

used = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (used + 300 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (90, 90))
results = {}
for path in sorted(Path(sys.argv[1]).iterdir()):
    causes = set()
    reader, options = (read_structures, {}) if ".csv" in path.name else (read_spectra, {"role": "queries"})
    try:
        count = sum(map(len, reader(path, on_skip=lambda record: causes.add(record.cause), **options)))
        results[path.name] = f"{count} read; {', '.join(causes)}"
    except InputError as error:
        results[path.name] = str(error)
print(json.dumps(results))
"""
EXPECTED = {
    "long_line.mgf": "line 2: this line is longer than the limit",
    "long_record.json": "line 1: this record is longer than the limit",
    "endless_peaks.json": "line 1: this record is longer than the limit",
    "many_peaks.json": "1 read; too many peaks",
    "many_peaks_in_a_text.json": "0 read; too many peaks",
    "many_peaks.tsv": "0 read; too many peaks",
    "many_tags.mzML": "holds over 200,000 tags",
    "many_fields.csv": "line 2: this line has more than the limit of 100,000 fields",
    "bomb.mgf.gz": "decompresses past the limit",
    "bomb.csv.gz": "decompresses past the limit",
    "many_peaks.mgf": "0 read; too many peaks",
    "many_peaks_on_a_line.msp": "0 read; too many peaks",
    "many_peaks.parquet": "0 read; too many peaks",
    "bomb.mzML": "1 read; too many peaks",
    "bomb.parquet": "decompress past the limit",
    "larger_than_memory.csv.gz": "400000 read; ",
}


def write_parquet(path, peaks):
    values = pa.ListArray.from_arrays([0, peaks], np.ones(peaks, np.int8))
    columns = {"molecule_id": ["a"], "adduct": ["M+H"], "precursor_mz": [99.0], "ms2_mzs": values}
    pq.write_table(pa.table(columns | {"intensities": values}), path)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outsize")
    too_many, too_long = limits.MAX_PEAKS_PER_SPECTRUM + 1, limits.MAX_LINE_BYTES + MIB
    packed_zeros = base64.b64encode(zlib.compress(bytes(40 * MIB), 1)).decode()
    mzml = (INPUTS / "negative_scan.mzML").read_text().replace("MS:1000576", "MS:1000574", 1)
    rows = "".join(f"{number},CCCCO,{'x' * 1000}\n" for number in range(1000)).encode()
    pairs, ion = b"[1,1]," * 5_000_000 + b"[1,1]", b'"precursor_mz": 99, "adduct": "M+H"'
    files = {
        "long_line.mgf": b"BEGIN IONS\n" + b"1" * too_long,
        "long_record.json": b'[{"name": "' + b"x" * too_long,
        "endless_peaks.json": b'[{"peaks": [' + b"[1,1]," * (too_long // 6),
        "many_peaks.json": b'{"peaks": [%b], %b}\n{"peaks": [], %b}' % (pairs, ion, ion),
        "many_peaks_in_a_text.json": b'{"peaks_json": "[%b]", %b}' % (pairs, ion),
        "many_peaks.tsv": b"precursor_mz\tadduct\tmzs\tintensities\n99\tM+H\t%b\t1\n" % (b"1.5," * 7 * MIB),
        "many_tags.mzML": b"<mzML><run><spectrum>" + b'<a b="1"/>' * (too_long // 10),
        "many_fields.csv": b"id,smiles\n" + b"CC," * 10 * MIB,
        "bomb.mgf.gz": gzip.compress(b"#" * MIB + b"\n") * 2000,
        "bomb.csv.gz": gzip.compress(b"smiles\n") + gzip.compress(b"C" * MIB + b"\n") * 2000,
        "many_peaks.mgf": b"BEGIN IONS\nPEPMASS=99\nCHARGE=1+\n" + b"1 1\n" * too_many + b"END IONS\n",
        "many_peaks_on_a_line.msp": b"Name: a\nPrecursorMZ: 99\nIon_mode: P\n" + b"1 1;" * too_many,
        "bomb.mzML": mzml.replace("hlrTvOPAWkDZzvdT40FeQNlfdk8e4GJAJLn8h/RfZkA=", packed_zeros).encode(),
        "larger_than_memory.csv.gz": gzip.compress(b"id,smiles,notes\n") + gzip.compress(rows) * 400,
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    write_parquet(folder / "many_peaks.parquet", too_many)
    write_parquet(folder / "bomb.parquet", 34_000_000)
    # Arrow's own allocator reserves address space that it never touches.
    environment = {"ARROW_DEFAULT_MEMORY_POOL": "system", "OPENBLAS_NUM_THREADS": "1"}
    environment["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
    done = subprocess.run([sys.executable, "-c", READER, folder], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", EXPECTED)
def test_under_a_cap(results, name):
    assert EXPECTED[name] in results[name]


def test_size_after_decompression(write, spectra, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DECOMPRESSED_BYTES", 100)
    with pytest.raises(InputError, match="decompresses past the limit"):
        spectra(write("a.mgf.gz", gzip.compress((INPUTS / "adduct_bare.mgf").read_bytes())))
