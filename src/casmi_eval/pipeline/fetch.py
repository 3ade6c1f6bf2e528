"""An input given by its address."""

from pathlib import Path

from casmi_eval.io.download import download


def fetch(out: Path, *, url: str, name: str) -> None:
    download(url, out / name)
