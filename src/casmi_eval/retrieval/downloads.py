"""An input given by its address."""

from pathlib import Path

from casmi_eval.io.download import download
from casmi_eval.steps import Resources, step


# A cluster's nodes often have no network.
@step("download", "Fetch an input that is given by its address.", "prepare", Resources(500), priority=9, is_local=True)
def fetch(out: Path, *, url: str, name: str) -> None:
    download(url, out / name)
