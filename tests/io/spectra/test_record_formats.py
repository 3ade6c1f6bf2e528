"""mzML, MassBank, JSON and matchms objects."""

import base64
import json
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from casmi_eval.io import schema
from casmi_eval.io.spectra.in_memory import spectra_table
from casmi_eval.support.errors import InputError

INPUTS = Path(__file__).parents[2] / "data" / "inputs"
MASSBANK_SAMPLE = Path(__file__).parents[4] / "shared" / "benchmarks" / "massbank_sample.tar.gz"
PEAK_LISTS = st.lists(st.tuples(st.floats(1, 2000, width=32), st.floats(0, 2**30, width=32)), max_size=8)


def term(accession, value="", name=""):
    return f'<cvParam accession="MS:{accession}" name="{name}" value="{value}"/>'


def array(values, kind, dtype="<f8", packed=False, extra=""):
    data = np.array(values, dtype).tobytes()
    terms = term(kind) + term(1000523 if dtype == "<f8" else 1000521) + term(1000574 if packed else 1000576) + extra
    text = base64.b64encode(zlib.compress(data) if packed else data).decode()
    return f"<binaryDataArray>{terms}<binary>{text}</binary></binaryDataArray>"


def scan(terms=None, peaks=((83.5, 1.0),), level=2, **options):
    terms = term(1000744, 195.1) if terms is None else terms
    mzs, heights = [mz for mz, _ in peaks], [height for _, height in peaks]
    return (
        f'<spectrum id="scan=1" defaultArrayLength="{len(peaks)}"><referenceableParamGroupRef ref="common"/>'
        f"{term(1000511, level)}{terms}{array(heights, 1000515, **options)}{array(mzs, 1000514, **options)}"
        "</spectrum>\n"
    )


def mzml(*scans):
    return (
        '<?xml version="1.0" encoding="ISO-8859-1"?><indexedmzML xmlns="http://psi.hupo.org/ms/mzml"><mzML>'
        f'<referenceableParamGroup id="common">{term(1000129)}</referenceableParamGroup>'
        f'<instrumentConfiguration id="ic">{term(1001911, name="Q Exactive")}{term(1000529, "SN1", "serial")}'
        f"<source>{term(1000073, name='ESI')}</source><analyzer>{term(1000484, name='orbitrap')}</analyzer>"
        '</instrumentConfiguration><run defaultInstrumentConfigurationRef="ic"><spectrumList>\n'
        f"{''.join(scans)}</spectrumList></run></mzML></indexedmzML>"
    )


@given(PEAK_LISTS, st.sampled_from(["<f4", "<f8"]), st.booleans())
def test_mzml_peaks_read_back(write, spectra, peaks, dtype, packed):
    (row,), _ = spectra(write("a.mzML", mzml(scan(peaks=peaks, dtype=dtype, packed=packed))))
    assert list(zip(row["mzs"], row["intensities"], strict=True)) == peaks


def test_mzml_as_msconvert_writes_it(write, spectra):
    thermo = term(1000512, "FTMS - p ESI d Full ms2 250.00@hcd40.00") + term(1000045, 40)
    scans = [
        scan("", level=1),
        scan(term(1000827, 250.3) + term(1000744, 250.0) + thermo),
        scan(term(1000827, 250.3) + term(1000045, 40)),
        scan(level=3),
    ]
    rows, skipped = spectra(write("run.xml", mzml(*scans)))
    assert [(row["place"], row["precursor_mz"], row["collision_energy_ev"]) for row in rows] == [
        (3, 250.0, [20.0]),
        (4, 250.3, [40.0]),
    ]
    assert {(row["polarity"], row["instrument"]) for row in rows} == {(-1, "Q Exactive, orbitrap")}
    assert [(record.cause, record.molecule_id) for record in skipped] == [(schema.NOT_MS2, None)] * 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (scan(term(1000744, 195.1) + term(1000128)), "profile spectrum"),
        (scan(extra=term(1002312, name="MS-Numpress linear prediction compression")), "unsupported peak encoding"),
        (scan().replace("<binary>", "<binary>!"), schema.BAD_PEAK),
        (scan().replace('Length="1"', 'Length="2"'), schema.BAD_PEAK),
        (scan().replace("MS:1000515", "MS:1000517"), schema.UNEQUAL_ARRAYS),
        (scan(""), schema.NO_PRECURSOR),
    ],
)
def test_a_bad_scan_is_reported(write, spectra, text, cause):
    rows, (skipped,) = spectra(write("a.mzML", mzml(text, scan())))
    assert (len(rows), skipped.place, skipped.cause) == (1, "line 2", cause)


def test_mzml_does_not_load_entities(write, spectra):
    other = write("other.xml", term(1000744, 195.1))
    doctype = f'?><!DOCTYPE mzML [<!ENTITY other SYSTEM "{other.as_uri()}">]>'
    rows, (skipped,) = spectra(write("a.mzML", mzml(scan("&other;")).replace("?>", doctype)))
    assert (rows, skipped.cause) == ([], schema.NO_PRECURSOR)


def test_massbank_records_are_counted_by_cause(write, spectra):
    record = (INPUTS / "massbank_record.txt").read_text()
    unlabelled = "".join(line for line in record.splitlines(True) if not line.startswith(("CH$SMILES", "CH$IUPAC")))
    deprecated = "ACCESSION: MSBNK-Case-XX2\nDEPRECATED: 2020-01-01 noisy\n//\n"
    text = record + record.replace("MS_TYPE MS2", "MS_TYPE MS") + deprecated + unlabelled + record[:-30]
    (row,), skipped = spectra(write("records.txt", text), "library")
    assert (row["source"], row["spectrum_id"], row["name"]) == ("Case", "MSBNK-Case-XX000001", "Caffeine")
    assert (row["smiles"], row["intensities"][0]) == ("Cn1cnc2c1c(=O)n(C)c(=O)n2C", 1200)
    causes = [schema.NOT_MS2, schema.DEPRECATED, schema.NO_LABEL, schema.CUT_SHORT]
    assert [record.cause for record in skipped] == causes


@given(PEAK_LISTS)
def test_massbank_peaks_read_back(write, spectra, peaks):
    header = (INPUTS / "massbank_record.txt").read_text().partition("PK$NUM_PEAK")[0]
    lines = "".join(f"  {mz} {height} 999\n" for mz, height in peaks)
    (row,), _ = spectra(write("a.txt", f"{header}PK$NUM_PEAK: {len(peaks)}\nPK$PEAK: m/z int. rel.int.\n{lines}//\n"))
    assert list(zip(row["mzs"], row["intensities"], strict=True)) == peaks


@pytest.mark.skipif(not MASSBANK_SAMPLE.exists(), reason="needs MassBank's sample archive")
def test_massbank_release_archive(spectra):
    rows, skipped = spectra(MASSBANK_SAMPLE, "library")
    assert Counter(record.cause for record in skipped) == {
        schema.NO_LABEL: 72,
        schema.NOT_MS2: 30,
        schema.ELECTRON_IONISATION: 5,
        schema.OTHER_FILE: 2,
    }
    assert len({row["place"] for row in rows}) == 2994
    assert {"AAFC", "BGC_Munich", "IPB_Halle"} <= {row["source"] for row in rows}


@given(st.lists(PEAK_LISTS, min_size=1, max_size=3), st.sampled_from(["gnps", "mona", "lines"]), st.booleans())
def test_json_peaks_read_back(write, spectra, peak_lists, style, indented):
    def entry(peaks):
        if style == "mona":
            fields = [{"name": "precursor m/z", "value": 195.1}, {"name": "ionization mode", "value": "positive"}]
            return {"metaData": fields, "spectrum": " ".join(f"{mz}:{height}" for mz, height in peaks)}
        return {"Precursor_MZ": "195.1", "Ion_Mode": " Positive", "peaks_json": json.dumps(peaks), "rt": float("nan")}

    entries = [entry(peaks) for peaks in peak_lists]
    text = "\n".join(map(json.dumps, entries)) if style == "lines" else json.dumps(entries, indent=indented or None)
    rows, _ = spectra(write("a.json", text))
    assert [list(zip(row["mzs"], row["intensities"], strict=True)) for row in rows] == peak_lists


def test_mona_fields(write, spectra):
    entry = {
        "id": "VF-1",
        "compound": [{"names": [{"name": "ethanol"}], "metaData": [{"name": "SMILES", "value": "CCO"}]}],
        "library": {"library": "VF-NPL"},
        "metaData": [{"name": "precursor type", "value": "[M+H]+"}, {"name": "collision energy", "value": 20}],
        "spectrum": "29.0:100",
    }
    (row,), _ = spectra(write("a.json", json.dumps([entry])), "library")
    keys = ("spectrum_id", "name", "smiles", "source", "collision_energy_ev")
    assert [row[key] for key in keys] == ["VF-1", "ethanol", "CCO", "VF-NPL", [20]]


def test_json_lines_are_counted_across_chunks(write, spectra):
    good = json.dumps({"precursor_mz": 100, "charge": -1, "peaks_json": [[50, 1]], "note": "x" * 999})
    bad = good.replace("[[50, 1]]", "[[50]]")
    rows, (skipped,) = spectra(write("a.json", "[\n" + ",\n".join([good] * 600 + [bad]) + "\n]"))
    assert (len(rows), skipped.place, skipped.cause) == (600, "line 602", schema.BAD_PEAK)
    with pytest.raises(InputError, match=r"cut off or damaged \(line 601"):
        spectra(write("a.json", "[\n" + ",\n".join([good] * 600)))


def test_gnps_one_spectrum_takes_its_latest_annotation(write, spectra):
    annotations = [
        {"create_time": time, "Smiles": smiles, "Adduct": "M+H"}
        for time, smiles in (("2015-01-01", "COC"), ("2021-03-04", "CCO"), ("2018-01-01", "CCN"))
    ]
    page = {"annotations": annotations, "spectruminfo": {"peaks_json": "[[29, 1]]", "library_membership": "LAB"}}
    (row,), _ = spectra(write("a.json", json.dumps(page)), "library")
    assert (row["smiles"], row["source"], row["mzs"]) == ("CCO", "LAB", [29])


def test_matchms_keeps_the_gnps_library():
    from matchms import Spectrum

    metadata = {"organism": "BMDMS-NP", "spectrumid": "CCMSLIB01", "smiles": "CCO", "adduct": "M+H", "pepmass": (47.0,)}
    table = spectra_table([Spectrum(np.array([29.0]), np.array([1.0]), metadata)], role="library", on_skip=pytest.fail)
    assert table["source"].to_pylist() == ["BMDMS-NP"]


def test_matchms_spectra():
    from matchms import Spectrum

    def spectrum(**metadata):
        return Spectrum(np.array([50.0, 60.0]), np.array([0.5, 1.0]), metadata)

    given_spectra = [
        spectrum(pepmass=(401.13, 900.0), adduct="[M+OAc]-", compound_name="sucrose", charge=1),
        None,
        spectrum(precursor_mz=195.1, ionmode="positive", feature_id=7.0, molecule_id=float("nan")),
    ]
    skipped = []
    table = spectra_table(given_spectra, role="queries", on_skip=skipped.append)
    assert table.schema == schema.SPECTRA
    assert table.select(["molecule_id", "adduct", "polarity", "precursor_mz", "mzs"]).to_pydict() == {
        "molecule_id": ["sucrose", "7"],
        "adduct": ["[M+C2H4O2-H]-", None],
        "polarity": [-1, 1],
        "precursor_mz": [401.13, 195.1],
        "mzs": [[50, 60]] * 2,
    }
    assert [record.place for record in skipped] == ["spectrum 2"]
    with pytest.raises(InputError, match="Item 1 is a str"):
        spectra_table(["a.mgf"], role="queries", on_skip=skipped.append)


@pytest.mark.parametrize(
    "text",
    [
        "NAME: a\n{0}\nNum Peaks: 1\n31 9\n",
        "BEGIN IONS\n{1}\n31 9\nEND IONS\n",
        "RECORD_TITLE: a\n{0}\nPK$NUM_PEAK: 1\nPK$PEAK: m/z int. rel.int.\n  31 9 999",
    ],
)
def test_massbanks_tags_are_read_in_any_format(write, spectra, text):
    tags = (
        "CH$IUPAC: InChI=1S/C2H6O/c1-2-3/h3H,2H2,1H3\nAC$MASS_SPECTROMETRY: ION_MODE NEGATIVE\n"
        "MS$FOCUSED_ION: PRECURSOR_M/Z 45.03\nAC$INSTRUMENT_TYPE: LC-ESI-QTOF"
    )
    one = text.format(tags, tags.replace(": ", "="))
    rows, skipped = spectra(write("a.txt", f"{one}\n{one}"), "library")
    found = [(row["smiles"], row["polarity"], row["precursor_mz"], row["instrument"], row["mzs"]) for row in rows]
    assert (found, skipped) == ([("CCO", -1, 45.03, "LC-ESI-QTOF", [31])] * 2, [])


@pytest.mark.parametrize("chunk_characters", [1, 2, 3, 7])
def test_json_reads_the_same_wherever_a_chunk_ends(write, spectra, monkeypatch, chunk_characters):
    monkeypatch.setattr("casmi_eval.io.spectra.json_spectra._CHUNK_CHARACTERS", chunk_characters)
    names = ['a"}b', "c{\\", '\\"}\u03b2']
    objects = [
        {"name": name, "x": {"y": {}}, "precursor_mz": 47, "adduct": "M+H", "peaks": [[31, 9]]} for name in names
    ]
    rows, skipped = spectra(write("a.json", json.dumps(objects, indent=1, ensure_ascii=False)))
    assert ([row["name"] for row in rows], skipped) == (names, [])
