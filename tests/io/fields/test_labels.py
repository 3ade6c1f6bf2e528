"""A salt is reduced to the part that the precursor fits, and the label chooses among adducts."""

import pandas as pd
import pytest

from casmi_eval.io import schema

THEOPHYLLINE = "Cn1c(=O)c2[nH]cnc2n(C)c1=O"
DIPHENHYDRAMINE = "CN(C)CCOC(c1ccccc1)c1ccccc1"
MIXTURE = f"{THEOPHYLLINE}.{DIPHENHYDRAMINE}"
LPC = "CCCCCCCCCCCCCC(=O)OCC(O)COP(=O)([O-])OCC[N+](C)(C)C"


@pytest.fixture(params=["msp", "parquet"])
def file_of(request, write):
    def file_of(smiles, precursor_mz, adduct, mode):
        path = write(f"a.{request.param}", "")
        row = {"molecule_id": "a", "smiles": smiles, "precursor_mz": precursor_mz, "adduct": adduct, "ion_mode": mode}
        if request.param == "parquet":
            pd.DataFrame([row | {"mzs": [50.0], "intensities": [1.0]}]).to_parquet(path)
        else:
            path.write_text("".join(f"{key}: {value}\n" for key, value in row.items()) + "Num Peaks: 1\n50 1\n")
        return path

    return file_of


@pytest.mark.parametrize("peaks", [True, False])
@pytest.mark.parametrize(
    ("label", "precursor_mz", "adduct", "mode", "measured"),
    [
        (MIXTURE, 181.072, "[M+H]+", "positive", THEOPHYLLINE),
        (MIXTURE, 256.1696, "[M+H]+", "positive", DIPHENHYDRAMINE),
        (MIXTURE, 179.0, None, "negative", THEOPHYLLINE),
        (MIXTURE, 203.054, None, "positive", THEOPHYLLINE),
        (MIXTURE, 400.0, "[M+H]+", "positive", MIXTURE),
        (MIXTURE, None, "[M+H]+", "positive", MIXTURE),
        ("C[N+](C)(C)CCO.[O-]C(=O)c1ccccc1CCCC", 104.107, "[M+H]+", "positive", "C[N+](C)(C)CCO"),
        ("C[N+](C)(C)CCO.CS(=O)(=O)[O-]", 94.9808, "[M-H]-", "negative", "CS(=O)(=O)O"),
        ("C1CC.Cl", 43.05, "[M+H]+", "positive", "C1CC.Cl"),
    ],
)
def test_salts(file_of, spectra, label, precursor_mz, adduct, mode, measured, peaks):
    (row,), skipped = spectra(file_of(label, precursor_mz, adduct, mode), "library", peaks=peaks)
    assert (row["smiles"], row["adduct"], skipped) == (measured, adduct, [])


@pytest.mark.parametrize(("precursor_mz", "adduct"), [(526.315, "[M+C2H4O2-H]-"), (452.2783, "[M-CH3]-")])
def test_the_label_chooses_among_adducts(file_of, spectra, precursor_mz, adduct):
    (row,), skipped = spectra(file_of(LPC, precursor_mz, "[M+CH3COO]-/[M-CH3]-", "negative"), "library")
    assert (row["smiles"], row["adduct"], skipped) == (LPC, adduct, [])


def test_the_label_of_a_query_chooses_nothing(file_of, spectra):
    (row,), (note,) = spectra(file_of(LPC, 452.2783, "[M+CH3COO]-/[M-CH3]-", "negative"))
    assert (row["adduct"], note.cause) == ("[M+C2H4O2-H]-", schema.SEVERAL_ADDUCTS)
