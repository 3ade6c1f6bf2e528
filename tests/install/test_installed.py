"""The product as pip installs it, away from the checkout."""

import json
import shutil
import sys

import pytest
from as_a_user import ROOT, call, find_python, new_environment, outside_the_checkout, rehearse

pytestmark = pytest.mark.slow
PACKED = ("src", "workflow", "config", "profiles", "Snakefile", "pyproject.toml", "README.md", "LICENSE", ".gitignore")


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """What to give pip: a wheel and a git URL, both of the files as they are now."""
    folder = tmp_path_factory.mktemp("repository")
    for name in PACKED:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copyfile)(ROOT / name, folder / name)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false")
    for words in (("init",), ("add", "."), (*author, "commit", "-m", "All")):
        call("git", *words, cwd=folder)
    call(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", "dist", ".", cwd=folder)
    return {"wheel": next(folder.glob("dist/*.whl")), "git": f"git+{folder.as_uri()}"}


class Installation:
    def __init__(self, version, source, folder):
        self.python = find_python(version) or pytest.skip(f"Python {version} is not installed")
        self.programs, self.empty = new_environment(self.python, folder / "venv"), folder / "my work"
        self.empty.mkdir()
        self.install("--constraint", ROOT / "constraints.txt", source)

    def install(self, *words):
        call(self.programs / "pip", "install", "--no-compile", *words, cwd=self.empty, env=outside_the_checkout())

    def __call__(self, *words, code=0):
        return call(self.programs / "casmi-eval", *words, cwd=self.empty, env=outside_the_checkout(), code=code)

    @property
    def queries(self):
        return next(self.empty.glob("results/_work/example/*/test.parquet"))

    def check_result(self, method):
        folder = self.empty / "results" / method
        assert 0 < json.loads((folder / "metrics.json").read_text())["mrr"] < 1
        assert "simulated" in (folder / "report.html").read_text().lower()
        assert "would accept" in self("check", folder / "submission.csv", "--queries", self.queries)

    def check_the_other_source(self, source, *options):
        """Every step is named by its code, so a run with nothing to do shows that both install the same."""
        self.install("--no-deps", "--force-reinstall", source)
        finished = {path: path.stat().st_mtime_ns for path in self.empty.glob("results/_work/*/*/manifest.json")}
        self("run", *options)
        assert finished == {
            path: path.stat().st_mtime_ns for path in self.empty.glob("results/_work/*/*/manifest.json")
        }
        assert finished

    def check_init(self):
        self("init")
        assert "train.parquet: no such file" in self("run", code=2)


def test_from_a_wheel_on_3_13(sources, tmp_path):
    casmi_eval = Installation("3.13", sources["wheel"], tmp_path)
    casmi_eval("run")
    casmi_eval.check_result("default")
    assert list(casmi_eval.empty.glob("results/diffs/**/*.html"))

    casmi_eval("bundle", "--method", "untrained", "--python", "3.13")
    method = casmi_eval.empty / "results" / "untrained"
    submission, _ = rehearse(method / "bundle", casmi_eval.queries, casmi_eval.python, tmp_path / "kaggle")
    assert submission == (method / "submission.csv").read_bytes()

    casmi_eval.check_the_other_source(sources["git"])
    casmi_eval.check_init()


def test_from_a_git_url_on_3_11(sources, tmp_path):
    casmi_eval = Installation("3.11", sources["git"], tmp_path)
    one_method = ("--config", "methods={quick: {ranker: untrained}}")
    casmi_eval("run", *one_method)
    casmi_eval.check_result("quick")
    casmi_eval.check_the_other_source(sources["wheel"], *one_method)
    casmi_eval.check_init()
