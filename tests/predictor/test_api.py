import re
import sys

import pandas as pd
import pytest
from as_a_user import ROOT, call
from matchms import Spectrum

import casmi_eval

pytestmark = pytest.mark.filterwarnings("ignore:.*(simulated|fell back|too small|Records skipped|no effect)")


def as_spectra(table):
    return [
        Spectrum(
            row.pop("ms2_mzs").astype(float),
            row.pop("ms2_normalized_intensities").astype(float),
            {key: row[key] for key in ("molecule_id", "precursor_mz", "adduct", "smiles", "ingest_lib") if key in row},
            metadata_harmonization=False,
        )
        for row in table.rename(columns={"normalized_smiles": "smiles"}).to_dict("records")
    ]


def test_the_examples_of_the_docs(bundle, example, tmp_path, monkeypatch):
    for path in example.iterdir():
        (tmp_path / path.name).symlink_to(path)
    (tmp_path / "bundle").symlink_to(bundle)
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/reference/python.md").read_text(), re.DOTALL)
    assert len(examples) == 6
    exec("\n".join(examples), {})


def test_a_library_of_spectra_is_fitted_and_finds_its_own(example):
    library = pd.read_parquet(example / "train.parquet").drop_duplicates("normalized_smiles").head(12)
    queries = library.head(3).assign(molecule_id=["007", "NA", "c"])
    with pytest.warns(UserWarning, match="1 of the library: removed by a matchms filter"):
        found = casmi_eval.predict(
            iter(as_spectra(queries)), library=[*as_spectra(library), None], config={"ranker": "untrained", "k": 1}
        )
    assert casmi_eval.score(found.submission, queries.rename(columns={"normalized_smiles": "smiles"}), k=1).mrr == 1


def test_a_molecule_without_a_usable_spectrum_keeps_its_row_and_is_told_of(bundle, example):
    good, bad = as_spectra(pd.read_parquet(example / "test.parquet").head(2).assign(molecule_id=["good", "bad"]))
    with pytest.warns(UserWarning, match="1 of 2 molecules fell back"):
        found = casmi_eval.predict([good, bad.set("precursor_mz", 1e12)], bundle=bundle)
    assert found.fallbacks == {"no usable spectrum": ["bad"]}
    assert [record.place for record in found.skipped] == ["spectrum 2"]


@pytest.mark.parametrize(
    ("queries", "arguments", "message"),
    [
        ("a.mgf", {}, "either `bundle`"),
        ("a.mgf", {"bundle": "b", "model": "m"}, "either `bundle`"),
        ("a.mgf", {"bundle": "absent"}, "is not a bundle"),
        ("a.mgf", {"library": "absent.mgf"}, "no such file"),
        ([], {"library": "b.mgf"}, "`queries` is empty"),
        ([1], {"library": "b.mgf"}, "Give matchms Spectrum objects"),
        ("a.mgf", {"library": "b.mgf", "config": {"methods": {}}}, "does not take `methods`"),
        ("a.mgf", {"library": "b.mgf", "config": {"treshold": 1}}, "Did you mean `threshold`"),
    ],
)
def test_bad_arguments(queries, arguments, message):
    with pytest.raises(casmi_eval.InputError, match=message):
        casmi_eval.predict(queries, **arguments)


def test_the_api_is_imported_only_when_used(tmp_path):
    call(sys.executable, "-c", "import sys, casmi_eval.support.errors; assert 'numpy' not in sys.modules", cwd=tmp_path)
    assert all(callable(getattr(casmi_eval, name)) for name in casmi_eval.__all__)
    assert not hasattr(casmi_eval, "unknown")
