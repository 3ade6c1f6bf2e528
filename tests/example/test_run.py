import pandas as pd
import pytest
from rdkit import Chem

from casmi_eval.chem.adducts import parse_adduct
from casmi_eval.chem.parent import atoms_mass_da
from casmi_eval.example.run import mgf_text, simulated_run, write_example_run
from casmi_eval.io.labelled_solution import read_any_solution
from casmi_eval.io.queries import read_queries


def test_the_run_states_no_adducts_and_its_answers_fit_their_features(tmp_path):
    write_example_run(tmp_path)
    (table,), _ = read_queries([tmp_path / "run.mgf"], None)
    spectra = table.to_pandas().set_index("molecule_id")
    answers = pd.read_csv(tmp_path / "run_solution.csv", dtype=str).set_index("molecule_id")
    assert spectra["adduct"].isna().all()
    assert (answers["smiles"].nunique(), len(spectra) - len(answers)) == (30, 40)
    assert {"[M+H+i]+", "[2M+Na]+", "[M-H2O+H]+"} < set(answers["adduct"])
    for name, answer in answers.iterrows():
        mz = parse_adduct(answer["adduct"]).precursor_mz(atoms_mass_da(Chem.MolFromSmiles(answer["smiles"])))
        assert spectra.loc[name, "precursor_mz"] == pytest.approx(mz, rel=1.2e-5)
    assert len(read_any_solution(tmp_path / "run_solution.csv", None)[0]) == len(answers)
    assert (tmp_path / "run.mgf").read_text() == mgf_text(simulated_run())
