"""The manual's generated blocks are current, and its links lead somewhere."""

import re
import runpy
import shlex
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from casmi_eval.cli.main import _parse
from casmi_eval.plan.config import load_config

ROOT = Path(__file__).parents[1]
PAGES = {
    path: path.read_text(encoding="utf-8")
    for path in (ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md")))
}


@pytest.fixture(scope="module")
def writer():
    return SimpleNamespace(**runpy.run_path(str(ROOT / "scripts/write_reference.py")))


@pytest.fixture(scope="module")
def blocks(writer):
    return writer.declared_blocks()


def prose(page):
    return re.sub(r"```.*?```", "", page, flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(path):
    """Each link of a page, as the file and the anchor that it leads to."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(PAGES[path]))
    return [((path.parent / name).resolve() if name else path, anchor) for name, anchor in found]


def test_the_generated_blocks_are_current(writer, blocks):
    stale = [path.name for path, page in PAGES.items() if writer.renewed(page, blocks) != page]
    assert stale == [], "Run `make docs`."


def test_every_block_stands_in_one_page(writer, blocks):
    placed = [name for page in PAGES.values() for name, _ in writer.BLOCK.findall(page)]
    assert sorted(placed) == sorted(blocks)


def test_every_generated_row_has_a_meaning(writer, blocks):
    assert [row for page in PAGES.values() for row in writer.unexplained(page, blocks)] == []


def test_a_table_follows_the_code_and_keeps_its_meanings(writer):
    page = "<!-- generated: keys -->\n| `kept` | `1` | Its meaning |\n| `gone` | `1` | Another |\n<!-- end -->\n"
    blocks = {"keys": writer.Table(("Key", "Default", "Meaning"), [("`new`", "`3`"), ("`kept`", "`2`")])}
    page = writer.renewed(page, blocks)
    assert "| `kept` | `2` | Its meaning |" in page
    assert "gone" not in page
    assert writer.unexplained(page, blocks) == ["`new`"]


def test_every_link_leads_somewhere():
    broken = [
        f"{path.name}: {target.name}#{anchor}"
        for path in PAGES
        for target, anchor in links(path)
        if not target.exists() or (anchor and anchor not in anchors(PAGES[target]))
    ]
    assert broken == []


def test_the_readme_or_the_references_index_lists_every_page():
    indexes = [ROOT / "README.md", ROOT / "docs/reference/README.md"]
    listed = {target for index in indexes for target, _ in links(index)}
    assert set(PAGES) - listed == {ROOT / "README.md"}


def test_the_pages_that_the_code_names_exist():
    patterns = ("Snakefile", "*.t*", "src/**/*.py", "src/**/*.html", "benchmarks/*.py", "profiles/*/*", "config/*")
    texts = [path.read_text(encoding="utf-8") for pattern in patterns for path in ROOT.glob(pattern)]
    named = set(re.findall(r"\bdocs/[\w/-]+\.md", "\n".join(texts)))
    assert named
    assert {name for name in named if not (ROOT / name).exists()} == set()


def examples_of_the_guide(language):
    guide = "".join(page for path, page in PAGES.items() if path.parent in (ROOT, ROOT / "docs"))
    return re.findall(rf"```{language}\n(.*?)```", guide, re.DOTALL)


def test_the_guides_configs_are_valid():
    configs = [yaml.safe_load(text) for text in examples_of_the_guide("yaml")]
    assert configs
    for config in configs:
        assert set(config) <= load_config({"library": "library.msp", **config}).model_fields_set


def test_the_guides_commands_are_valid():
    lines = re.findall(r"^casmi-eval (.+)", "".join(examples_of_the_guide("sh")), re.MULTILINE)
    assert lines
    for line in lines:
        assert _parse(shlex.split(line, comments=True)).command == line.split()[0]
