"""Only `results/layout.py` spells the names of a result's files."""

import ast
import subprocess
import sys

import pytest

from casmi_eval.locations import PACKAGE
from casmi_eval.results import layout

FILES = {*layout.SUBMITTED, *layout.EVALUATED, layout.FIRST_GUESSES, layout.DETAIL_NOTES, "reference_ranks.json"}
# These are common words too, so they count only as part of a path.
FOLDERS = {layout.VERSIONS, layout.DETAILS, layout.VIEWS}
EXEMPT = {
    "bundle/notebook_cells.py": {layout.SUBMISSION},  # They run before the package is installed.
    "example/molecules.py": {layout.MOLECULES},  # the example's own list of structures
    "io/benchmarks/folder.py": {layout.SKIPPED},  # an imported benchmark's own list
    "library/skipped.py": {layout.SKIPPED},  # each step's own list
}


def spelt_names(source):
    """Those in a text that is a path or a pattern. A sentence may mention one."""
    nodes = list(ast.walk(ast.parse(source)))
    joined = [node.right for node in nodes if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div)]
    found = set()
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and " " not in node.value:
            is_path = "/" in node.value or node in joined
            found |= set(node.value.split("/")) & (FILES | FOLDERS if is_path else FILES - FOLDERS)
    return found


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ('NAMES = ("submission.csv", "notes.json")', {"submission.csv"}),
        ('folder / "versions"', {"versions"}),
        ('folder.glob(f"{name}/details/*/run.json")', {"details", "run.json"}),
        ('print(run["versions"], "See metrics.json")', set()),
    ],
)
def test_a_spelt_name_is_found(source, names):
    assert spelt_names(source) == names


def test_no_other_module_spells_a_name():
    sources = {path.relative_to(PACKAGE).as_posix(): path.read_text("utf-8") for path in PACKAGE.rglob("*.py")}
    assert spelt_names(sources.pop("results/layout.py")) >= FILES - FOLDERS
    spelt = {module: spelt_names(source) - EXEMPT.get(module, set()) for module, source in sources.items()}
    assert {module: names for module, names in spelt.items() if names} == {}


def test_planning_can_import_the_names_without_numeric_libraries():
    code = "import sys, casmi_eval.results.layout; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
