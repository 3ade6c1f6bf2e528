import sys

import pandas as pd
import pytest
import yaml
from as_a_user import CASMI_EVAL, call, find_python, rehearse

from casmi_eval.bundle.wheels import DEFAULT_PYTHONS
from casmi_eval.cli.main import main


@pytest.mark.slow
def test_the_notebook_offline_equals_the_dag_with_the_same_model(example, example_config, learned, tmp_path):
    spectra = pd.read_parquet(example / "test.parquet")
    is_seen = spectra["molecule_id"].isin(spectra["molecule_id"].unique()[::2])
    spectra[is_seen].to_parquet(tmp_path / "test.parquet")
    changes = [{"adduct": "[M+Li]+", "ionization_mode": "positive"}, {"adduct": "?"}]
    changes += [{"precursor_mz": value} for value in (2.0, 99_999.0, float("nan"))]
    odd = [spectra.iloc[0].to_dict() | change | {"molecule_id": f"odd{n}"} for n, change in enumerate(changes)]
    unseen = pd.concat([spectra[~is_seen], pd.DataFrame(odd)])
    unseen.to_parquet(tmp_path / "unseen.parquet")

    # Other Pythons than this one, if there are any: the wheels must be the notebook's.
    found = {version: python for version in DEFAULT_PYTHONS if (python := find_python(version))}
    pythons = found or {f"3.{sys.version_info.minor}": sys.executable}
    config = example_config | {"solution": None, "outdir": str(tmp_path / "results")}
    (tmp_path / "fit.yaml").write_text(yaml.safe_dump(config | learned | {"queries": str(tmp_path / "test.parquet")}))
    bundle = tmp_path / "bundle"
    assert main(["bundle", "--configfile", str(tmp_path / "fit.yaml"), "--python", *pythons, "--out", str(bundle)]) == 0
    assert not [*bundle.glob("wheels/snakemake*"), *bundle.glob("wheels/matchms*")]
    submissions = set()
    for version, python in pythons.items():
        submission, output = rehearse(bundle, tmp_path / "unseen.parquet", python, tmp_path / f"kaggle-{version}")
        submissions.add(submission)
        assert f"of {unseen['molecule_id'].nunique()} molecules fell back" in output
        assert "no usable spectrum" in output
        assert "an error" not in output

    frozen = config | {"ranker": "learned", "queries": "unseen.parquet", "model": str(bundle / "model")}
    (tmp_path / "casmi-eval.yaml").write_text(yaml.safe_dump(frozen))
    call(*CASMI_EVAL, "run", cwd=tmp_path)
    assert submissions == {(tmp_path / "results" / "default" / "submission.csv").read_bytes()}
    assert "cleavage_score" in pd.read_parquet(tmp_path / "results" / "default" / "ranking.parquet")
