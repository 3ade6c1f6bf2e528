"""The notebook of a bundle. Its code is `notebook_cells.py`."""

import json
from pathlib import Path

NOTEBOOK_FILE = "submission.ipynb"
_INTRODUCTION = (
    "# Write `submission.csv`\n\n"
    "Attach the casmi-eval bundle and the contest's data, then run all cells. No network is needed."
)


def write_notebook(path: Path) -> None:
    _, *sources = Path(__file__).with_name("notebook_cells.py").read_text(encoding="utf-8").split("# %%\n")
    code: dict[str, object] = {"cell_type": "code", "execution_count": None, "outputs": []}
    cells: list[dict[str, object]] = [{"cell_type": "markdown", "source": _INTRODUCTION}]
    cells += [code | {"source": text.strip()} for text in sources]
    notebook = {
        "nbformat": 4,
        "nbformat_minor": 4,
        "metadata": {
            "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
            "language_info": {"name": "python"},
        },
        "cells": [{**cell, "metadata": {}} for cell in cells],
    }
    path.write_text(json.dumps(notebook, indent=1), encoding="utf-8")
