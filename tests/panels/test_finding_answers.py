import pandas as pd
import pytest

from casmi_eval.panels.finding_answers import matching

TETRACYCLINE = "CN(C)C1C(O)=C(C(N)=O)C(=O)C2(O)C(O)=C3C(=O)c4c(O)cccc4C(C)(O)C3CC12"
ZWITTERION = TETRACYCLINE.replace("CN(C)C1C(O)", "C[NH+](C)C1C([O-])")


@pytest.mark.parametrize("purpose", ["report", "unmatched"])
def test_a_shown_panel_accepts_a_tautomer_but_no_zwitterion_with_another_key(purpose):
    pairs = [("CC(O)=Cc1ccccc1", "CC(=O)Cc1ccccc1"), ("C=CC(O)c1ccccc1", "CCC(=O)c1ccccc1"), (ZWITTERION, TETRACYCLINE)]
    rows = pd.DataFrame(pairs, columns=["smiles", "answer"]).assign(purpose=purpose)
    assert matching(rows, "contest").index.tolist() == [0]
