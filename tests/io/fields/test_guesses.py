"""Our own guesses are refused as answers, and doubted as a library."""

import pandas as pd
import pyarrow as pa
import pytest

from casmi_eval.cli.main import main
from casmi_eval.io import schema
from casmi_eval.io.contest import read_solution
from casmi_eval.io.labelled_solution import read_any_solution
from casmi_eval.io.writers.spectra import write_spectra
from casmi_eval.results.annotations import COLUMNS
from casmi_eval.support.errors import InputError

START = "BEGIN IONS\nPEPMASS=47.0491\nCHARGE=1+\nIONMODE=positive\nMOLECULE_ID=1\nSMILES=CCO\nINGEST_LIB=a.mgf\n"
END = "31.018 9.0\nEND IONS\n"
STANDARD = START + END
GUESS = f"{START}FORMULA=C2H6O\nANNOTATION_ORIGIN=database\n{END}"
GUESS_WITHOUT_ORIGIN = f"{START}FORMULA=C2H6O\n{END}"  # as release 0f01df9 could write an outside model's
TABLES = {
    "annotations.csv": pd.DataFrame({"molecule_id": [1], "smiles": "CCO"}).reindex(columns=COLUMNS).to_csv(index=False),
    "trimmed.tsv": "molecule_id\tsmiles\tq_value\n1\tCCO\t0.1\n",
    "ranking.csv": "molecule_id,rank,smiles\n1,1,CCO\n",
    "study.mztab": "MTD\tmzTab-version\t2.0.0-M\nMTD\tsoftware[1]\t[, , casmi-eval, 0.1]\n",
    "annotated.mgf": GUESS,
}


@pytest.mark.parametrize("name", TABLES)
def test_no_form_is_a_solution(write, name, capsys):
    path, submission = write(name, TABLES[name]), str(write("submission.csv", "molecule_id,smiles\n1,CCO\n"))
    with pytest.raises(InputError, match="own guesses"):
        read_any_solution(path, None)
    other = str(write("other.csv", "molecule_id,smiles\n1,COC\n"))
    for command in (["score"], ["diff", other], ["compare", other]):
        solution = [str(path)] if command == ["score"] else ["--solution", str(path)]
        assert main([*command, submission, *solution]) == 2
        assert "own guesses" in capsys.readouterr().err


@pytest.mark.parametrize("text", [GUESS, GUESS_WITHOUT_ORIGIN, STANDARD * 600 + GUESS], ids=["new", "old", "late"])
def test_guessed_labels_stay_guesses_when_converted(write, spectra, text):
    path = write("a.mgf", text)
    assert main(["export", str(path), str(path.with_name("b.msp"))]) == 0
    table = pd.DataFrame(spectra(path, "any")[0]).rename(columns={"source": "ingest_lib"})
    table.to_parquet(path.with_name("c.parquet"))
    for each in path.parent.iterdir():
        with pytest.raises(InputError, match="own guesses"):
            read_any_solution(each, None)
        rows, (note,) = spectra(each, "library")
        assert (len(rows), note.cause) == (text.count("BEGIN"), schema.GUESSED_LABELS)
        assert spectra(each, "queries")[1] == []


def test_a_users_own_answers_are_accepted(write, spectra):
    assert len(read_solution(write("a.csv", "molecule_id,smiles,confidence,formula\n1,CCO,1,C2H6O\n"))) == 1
    path = write("a.mgf", STANDARD.replace("SMILES", "FORMULA=C2H6O\nSMILES"))
    assert (len(read_any_solution(path, None)[0]), spectra(path, "library")[1]) == (1, [])


@pytest.mark.parametrize(("precursor_mz", "adduct"), [(47.0491, "[M+H]+"), (69.0311, None)])
def test_a_written_guess_is_marked_and_has_its_adduct_where_that_fits(write, spectra, precursor_mz, adduct):
    row = {"smiles": "CCO", "polarity": 1, "precursor_mz": precursor_mz, "mzs": [31.0], "intensities": [1.0]}
    more = {"ANNOTATION_ADDUCT": "[M+H]+", "ANNOTATION_ORIGIN": None, "ANNOTATION_CONFIDENCE": 5e-05}
    path = write("a.msp", "")
    write_spectra([pa.Table.from_pylist([dict.fromkeys(schema.SPECTRA.names) | row | more])], path, list(more))
    (read,), (note,) = spectra(path, "library")
    assert (read["adduct"], note.cause) == (adduct, schema.GUESSED_LABELS)
    assert "ANNOTATION_ORIGIN: outside\nANNOTATION_CONFIDENCE: 0.00005\n" in path.read_text()


def test_a_submission_is_no_solution(write):
    with pytest.raises(InputError, match=r"line 2: .* guesses as in a submission"):
        read_solution(write("a.csv", "molecule_id,smiles\n1,CCO;COC\n"))
