"""The page that tells which measures separate search settings."""

from pathlib import Path
from typing import Any

from casmi_eval.report.render import write_page


def write_search_comparison(path: Path, comparison: dict[str, Any]) -> None:
    """Write each measure's mean under each setting, with its discriminative power and tie rate."""
    write_page(path, "search.html", comparison=comparison)
