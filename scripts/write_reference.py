"""Renew the generated blocks of docs/reference from what the code declares. `make docs` runs this.

A block stands between `<!-- generated: NAME -->` and `<!-- end -->`. The code decides a table's rows and their order.
A last column named "Meaning" is written by hand, in the page, and is kept by the row's first cell. A new row gets an
empty meaning, and tests/test_docs.py fails until it is filled in.
"""

import argparse
import importlib
import inspect
import json
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args, get_origin

import yaml
from pydantic import BaseModel
from pydantic.fields import FieldInfo

import casmi_eval
from casmi_eval.assessment import labels_to_check, molecule_columns
from casmi_eval.assessment.findings import Findings
from casmi_eval.assessment.summary import Metrics
from casmi_eval.cli.main import COMMANDS
from casmi_eval.comparison import diff, leaderboard
from casmi_eval.engine.manifest import STORE_FORMAT_VERSION
from casmi_eval.evidence.kind import kind_at
from casmi_eval.evidence.registry import KINDS
from casmi_eval.io.benchmarks import folder as imported_benchmark
from casmi_eval.measures import catalogue
from casmi_eval.plan.config import Config, Method, Shared
from casmi_eval.predictor.bundle_folder import BUNDLE_FORMAT_VERSION
from casmi_eval.ranking.confidence.claims import CLAIMS, FORMULA_CLAIMS, RUN_CLAIMS
from casmi_eval.ranking.ranked import LEADING_COLUMNS
from casmi_eval.report.result.advice import CATEGORIES
from casmi_eval.report.sweep import page as sweep
from casmi_eval.results import annotations, fits, layout
from casmi_eval.settings import Section
from casmi_eval.support.formats import MODEL_FORMAT_VERSION

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "docs" / "reference"
BLOCK = re.compile(r"(?<=<!-- generated: )(\S+) -->\n(.*?)(?=<!-- end -->)", re.DOTALL)
MEANING = "Meaning"
_WIDTH = 116
_LEAST_COMMANDS_TO_SHARE = 3
_RULE = re.compile(r'^(?:use rule \w+ as (\w+) with|rule (\w+)):\n    """(.*?)"""', re.MULTILINE | re.DOTALL)
_RULE_FILES = ("prepare", "fit", "predict", "evaluate", "publish")


class Table(NamedTuple):
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]  # without their meanings
    lead: str = ""  # what stands above the table

    def written(self, before: str) -> str:
        """Return the table as Markdown, with the meanings that the text `before` gave its rows."""
        rows = self.rows
        if self.header[-1] == MEANING:
            cells = [line.strip("|").split(" | ") for line in before.splitlines() if line.startswith("| ")]
            meanings = {row[0].strip(): row[-1].strip() for row in cells}
            rows = [(*row, meanings.get(row[0], "")) for row in rows]
        lines = [f"| {' | '.join(row)} |\n" for row in (self.header, *rows)]
        return "".join([self.lead, lines[0], "|---" * len(self.header) + "|\n", *lines[1:]])


def _code(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _explained(heading: str, names: Iterable[str]) -> Table:
    return Table((heading, MEANING), [(f"`{name}`",) for name in names])


def _as_yaml(value: Any) -> str:
    """Spell a default as a user would type it."""
    plain = json.loads(json.dumps(value, default=lambda section: section.model_dump(exclude_defaults=True)))
    return yaml.safe_dump([plain], default_flow_style=True, sort_keys=False, width=10_000).strip()[1:-1]


def _other_choices(field: FieldInfo) -> str:
    if get_origin(field.annotation) is not Literal:
        return ""
    return f" (or {_code(choice for choice in get_args(field.annotation) if choice != field.default)})"


def _sections(annotation: Any) -> list[type[Section]]:
    """Return the sections that a key's value can be. Those inside a list or a mapping have no keys of their own."""
    if get_origin(annotation) in (list, dict):
        return []
    options = [annotation, *get_args(annotation)]
    return [option for option in options if inspect.isclass(option) and issubclass(option, Section)]


def _keys(fields: Mapping[str, FieldInfo], prefix: str = "") -> Iterator[tuple[str, ...]]:
    """Yield each key with its default. A section's keys follow it, or stand for it if it is always there."""
    for name, field in fields.items():
        if not isinstance(field.default, BaseModel):
            default = "required" if field.is_required() else f"`{_as_yaml(field.default)}`"
            yield f"`{prefix}{name}`", default + _other_choices(field)
        for section in _sections(field.annotation):
            yield from _keys(section.model_fields, f"{prefix}{name}.")


def _config_tables() -> dict[str, Table]:
    of_all_methods = {**Shared.model_fields, "sweep": Method.model_fields["sweep"]}
    groups = {
        "config.run": {name: field for name, field in Config.model_fields.items() if name not in of_all_methods},
        "config.method": of_all_methods,
        "config.outside": {name: field for name, field in Method.model_fields.items() if name not in of_all_methods},
    }
    return {name: Table(("Key", "Default", MEANING), list(_keys(fields))) for name, fields in groups.items()}


def _arguments(command: str) -> tuple[str, list[tuple[str, ...]]]:
    """Return a command's line of usage, and each of its arguments with its help."""
    parser = argparse.ArgumentParser(prog=f"casmi-eval {command}", add_help=False)
    importlib.import_module(f"casmi_eval.cli.{command.replace('-', '_')}").add_arguments(parser)
    rows: list[tuple[str, ...]] = []
    needed = []
    for action in parser._actions:
        value = action.metavar or ("{" + ",".join(action.choices) + "}" if action.choices else action.dest.upper())
        value = {0: "", "+": f"{value} ...", "*": f"[{value} ...]", "?": f"[{value}]"}.get(action.nargs, value)
        spelt = f"{', '.join(action.option_strings)} {value}".strip()
        explanation = re.sub(r"[<>|]", r"\\\g<0>", (action.help or "") % vars(action))
        if explanation:
            rows.append((f"`{spelt}`", explanation))
        if action.required or not action.option_strings:
            needed.append(spelt)
    return " ".join([parser.prog, *needed, "[OPTIONS]"]), rows


def _command_tables() -> dict[str, Table]:
    """An option that several commands share is explained once. Each of them only names it."""
    commands = {name: _arguments(name) for name in COMMANDS}
    counts = Counter(row for _, rows in commands.values() for row in rows)
    shared = [row for row, count in counts.items() if count >= _LEAST_COMMANDS_TO_SHARE]
    tables = {"command.shared": Table(("Option", "What it does"), shared)}
    for name, (usage, rows) in commands.items():
        own = [row for row in rows if row not in shared]
        if flags := [row[0].strip("`").split()[0] for row in rows if row in shared]:
            own.append((_code(flags), "see [shared options](#shared-options)"))
        tables[f"command.{name}"] = Table(("Argument", "What it is or does"), own, f"```sh\n{usage}\n```\n\n")
    return tables


def _ranking_table() -> Table:
    """The columns that describe the whole molecule are explained with `annotations.csv`, and share one row."""
    claims = {*CLAIMS, *RUN_CLAIMS, *FORMULA_CLAIMS, "route", "fallback"}
    of_the_molecule = [name for name in LEADING_COLUMNS if name in claims]
    of_the_candidate = [(f"`{name}`",) for name in LEADING_COLUMNS if name not in claims]
    return Table(("Column", MEANING), [*of_the_candidate, (_code(of_the_molecule),)])


def _column_tables() -> dict[str, Table]:
    labels = labels_to_check.COLUMNS
    of_each_side = [name.removeprefix("guess_") for name in labels if name.startswith("guess_")]
    of_a_side = {f"{side}_{name}" for side in ("guess", "answer") for name in of_each_side}
    columns = {
        "annotations": annotations.COLUMNS,
        "molecules": molecule_columns.COLUMNS,
        "labels": [name for name in labels if name not in of_a_side],
        "label_sides": of_each_side,
        "fits": fits.COLUMNS,
    }
    kinds = {name: kind_at(path) for name, path in KINDS.items()}
    evidence = [(f"`{name}`", str(kind.feature_version), _code(kind.columns)) for name, kind in kinds.items()]
    categories = [(f"`{name}`", *sentences) for name, sentences in CATEGORIES.items()]
    return {
        **{f"columns.{name}": _explained("Column", names) for name, names in columns.items()},
        "columns.ranking": _ranking_table(),
        "columns.evidence": Table(("Kind", "Feature version", "Columns"), evidence),
        "categories": Table(("Category", "What happened", "What to try"), categories),
    }


def _format_tables() -> dict[str, Table]:
    versions = {
        "Result folder": layout.FORMAT_VERSION,
        "`ranking.parquet`": layout.RANKING_FORMAT_VERSION,
        "`fits.parquet`": layout.FITS_FORMAT_VERSION,
        "`details/`": layout.DETAILS_FORMAT_VERSION,
        "Frozen model": MODEL_FORMAT_VERSION,
        "Bundle": BUNDLE_FORMAT_VERSION,
        "`origin.json`": layout.ORIGIN_FORMAT_VERSION,
        "Note": layout.NOTE_FORMAT_VERSION,
        "`panel_ranks.json`": layout.PANEL_RANKS_FORMAT_VERSION,
        "Look at the sealed keys": layout.LOOK_FORMAT_VERSION,
        "Diff": diff.FORMAT_VERSION,
        "Leaderboard": leaderboard.FORMAT_VERSION,
        "Sweep": sweep._FORMAT_VERSION,
        "Search comparison": layout.FORMAT_VERSION,
        "Imported benchmark": imported_benchmark.FORMAT_VERSION,
        "Step of the store": STORE_FORMAT_VERSION,
    }
    return {
        "formats": Table(("Format", "Version", MEANING), [(name, str(number)) for name, number in versions.items()]),
        "keys.metrics": _explained("Key", Metrics.__annotations__),
        "keys.findings": _explained("Key", Findings.__annotations__),
    }


def _measure_table() -> Table:
    rows = []
    for name, kind in catalogue._KINDS.items():
        aliases = [alias for alias, meant in catalogue._ALIASES.items() if meant == name]
        rows.append((_code([name, *aliases]), "Yes" if kind.takes_cutoff else "No", _code(kind.options)))
    return Table(("Name", "Takes `@K`", "Options", MEANING), rows)


def _rule_table(path: Path) -> Table:
    found = _RULE.findall(path.read_text(encoding="utf-8"))
    return Table(("Rule", "What it does"), [(f"`{used or own}`", " ".join(text.split())) for used, own, text in found])


def _signature(name: str, function: Callable[..., object]) -> str:
    """Spell a call without its types, which editors show, and without internal parameters."""
    given = inspect.signature(function).parameters.values()
    public = [each.replace(annotation=each.empty) for each in given if each.name != "self" and each.name[0] != "_"]
    return textwrap.fill(f"{name}{inspect.Signature(public)}", _WIDTH, subsequent_indent="    ")


def _signatures() -> str:
    functions = {name: getattr(casmi_eval, name) for name in casmi_eval.__all__ if name != "InputError"}
    functions["Predictor.predict"] = casmi_eval.Predictor.predict
    lines = [_signature(name, functions[name]) for name in sorted(functions, key=str.lower)]
    return "\n".join(["```text", *lines, "```\n"])


def declared_blocks() -> dict[str, Table | str]:
    return {
        **_config_tables(),
        **_command_tables(),
        **_column_tables(),
        **_format_tables(),
        "measures": _measure_table(),
        "rules.targets": _rule_table(ROOT / "Snakefile"),
        **{f"rules.{name}": _rule_table(ROOT / "workflow" / "rules" / f"{name}.smk") for name in _RULE_FILES},
        "python": _signatures(),
    }


def renewed(page: str, blocks: Mapping[str, Table | str]) -> str:
    def renew(found: re.Match[str]) -> str:
        name, before = found.groups()
        block = blocks[name]
        return f"{name} -->\n\n{block if isinstance(block, str) else block.written(before)}\n"

    return BLOCK.sub(renew, page)


def unexplained(page: str, blocks: Mapping[str, Table | str]) -> list[str]:
    """Name the rows whose meaning is still to be written."""
    texts = [text for name, text in BLOCK.findall(page) if MEANING in getattr(blocks[name], "header", ())]
    return re.findall(r"^\| (.+?) \|.*  \|$", "".join(texts), re.MULTILINE)


def main() -> None:
    blocks = declared_blocks()
    for path in sorted(REFERENCE.rglob("*.md")):
        page = renewed(path.read_text(encoding="utf-8"), blocks)
        path.write_text(page, encoding="utf-8")
        for row in unexplained(page, blocks):
            print(f"{path.relative_to(ROOT)}: write the meaning of {row}")


if __name__ == "__main__":
    main()
