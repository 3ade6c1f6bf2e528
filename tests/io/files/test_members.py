"""Compressed files, archives, and damage to files of every format."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from casmi_eval.io import schema
from casmi_eval.io.spectra.reading import check_spectra_file
from casmi_eval.support.errors import InputError

INPUTS = Path(__file__).parents[2] / "data" / "inputs"
MGF = (INPUTS / "adduct_bare.mgf").read_bytes()
SAMPLES = ["adduct_bare.mgf", "mona_comments.msp", "negative_scan.mzML", "massbank_record.txt", "mona.json"]
SAMPLES += ["gnps_exactmass_zero.json", "structures_excel.csv", "structures_salts.sdf"]


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def tarred(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


PACKED = {
    "a.mgf.gz": gzip.compress(MGF, mtime=0),
    "a.mgf.bz2": bz2.compress(MGF),
    "a.mgf.xz": lzma.compress(MGF),
    "a.mgf.zst": pa.compress(MGF, "zstd", asbytes=True),
    "a.zip": zipped({"a.mgf": MGF, "__MACOSX/._a.mgf": b"\0"}),
    "a.tgz": gzip.compress(tarred({"./a.mgf": MGF}), mtime=0),
}


@pytest.mark.parametrize("name", PACKED)
def test_packed_files_read_as_plain_ones(write, spectra, name):
    rows, skipped = spectra(write(name, PACKED[name]))
    plain, _ = spectra(write("already_unpacked.mgf.gz", MGF))
    assert [row | {"source": ""} for row in rows] == [row | {"source": ""} for row in plain]
    assert (len(rows), skipped) == (3, [])


@given(st.sampled_from(sorted(PACKED)), st.floats(0.05, 0.999))
def test_a_cut_off_packed_file_is_an_error(write, spectra, name, share):
    with pytest.raises(InputError, match="cut off"):
        spectra(write(name, PACKED[name][: int(len(PACKED[name]) * share)]))


def test_a_tar_archive_cut_between_files_is_an_error(write, spectra):
    with pytest.raises(InputError, match="cut off"):
        spectra(write("a.tar", tarred({"a.mgf": MGF, "b.mgf": MGF})[:1024]))


def test_other_files_in_an_archive_are_counted(write, spectra):
    rows, (skipped,) = spectra(write("a.zip", zipped({"README.md": b"BEGIN IONS\n", "a.mgf.gz": PACKED["a.mgf.gz"]})))
    assert (len(rows), skipped.cause) == (3, schema.OTHER_FILE)
    assert skipped.file.endswith("a.zip/README.md")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.mgf", b"", "holds no spectra"),
        ("a.csv", b"a,b\n1,2\n", "holds no spectra"),
        ("a.mgf", MGF.decode().encode("utf-16"), "UTF-16"),
        ("a.mzXML", b"<mzXML>", "convert it to mzML"),
        ("a.xlsx", zipped({"[Content_Types].xml": b""}), "workbook"),
        ("a.gz", gzip.compress(gzip.compress(gzip.compress(gzip.compress(PACKED["a.mgf.gz"])))), "levels deep"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_of_other_kinds_are_named(write, name, content, message):
    with pytest.raises(InputError, match=message):
        check_spectra_file(write(name, content), "queries")


@pytest.mark.parametrize("name", SAMPLES[:6])
@given(share=st.floats(0, 1))
def test_a_cut_off_file_never_passes_for_a_spectrum_with_fewer_peaks(write, spectra, name, share):
    data = (INPUTS / name).read_bytes()
    whole, _ = spectra(INPUTS / name)
    try:
        rows, _ = spectra(write(name, data[: int(len(data) * share)]))
    except InputError as error:
        assert name in str(error)
    else:
        assert [row["mzs"] for row in rows] == [row["mzs"] for row in whole[: len(rows)]]


@pytest.mark.parametrize("name", SAMPLES)
@given(
    share=st.floats(0, 1),
    length=st.integers(0, 20),
    junk=st.binary(max_size=3) | st.text('\n\t ",;:=-.1e[{<').map(str.encode),
)
def test_damage_gives_valid_rows_or_a_message_that_names_the_file(
    write, spectra, structures, name, share, length, junk
):
    data = (INPUTS / name).read_bytes()
    at = int(len(data) * share)
    path = write(name, data[:at] + junk + data[at + length :])
    try:
        rows, skipped = (structures if name.startswith("structures") else spectra)(path)
    except InputError as error:
        assert name in str(error)
    else:
        assert rows or skipped
        assert all(record.file == str(path) and record.place.startswith("line ") for record in skipped)
        assert all(row["smiles"] if "mzs" not in row else len(row["mzs"]) == len(row["intensities"]) for row in rows)
