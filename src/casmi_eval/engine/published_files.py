"""The files that runs have copied to a user's folder. Only these are ever removed or replaced without a copy."""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from casmi_eval.engine.input_files import files_under
from casmi_eval.support.atomic import copy_keeping_executable, replacing
from casmi_eval.support.errors import InputError
from casmi_eval.support.formats import MANIFEST

_OURS = ".casmi-eval"  # in each folder that a run has published to
_LIST_FORMAT_VERSION = 1
_UNHASHED = ""


def _sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def is_claimed(folder: Path) -> bool:
    return (folder / _OURS).exists()


def refuse_inputs(targets: Iterable[Path], inputs: Sequence[Path]) -> None:
    for target in targets:
        for path in inputs:
            if path.resolve().is_relative_to(target.resolve()):
                raise InputError(
                    f"{path} is an input, but this run would write {target}. "
                    "Copy the input elsewhere and name the copy, or set another `outdir`."
                )


def refuse_existing(targets: Iterable[Path]) -> None:
    """For a folder that no run has published to."""
    for target in targets:
        if os.path.lexists(target):
            raise InputError(
                f"{target} was not written by casmi-eval, and this run would replace it. "
                "Move it, or set another `outdir`."
            )


def files_to_copy(sources: Mapping[str, Path]) -> dict[str, Path]:
    """By its name in the user's folder, each file of the files and folders that are there."""
    return {
        (name / file.relative_to(source)).as_posix(): file
        for name, source in sources.items()
        if source.exists()
        for file in files_under(source)
    }


class PublishedFiles:
    """Those in `folder` that bear one of `names` or lie under it. Each `kind` has its own list, with their hashes."""

    def __init__(self, folder: Path, kind: str, names: Sequence[str] = ()) -> None:
        self.folder, self.kind, self._names = folder, kind, names
        self._list = folder / f"{_OURS}-{kind}.json"

    def hashes(self) -> dict[str, str]:
        with suppress(OSError, ValueError, KeyError):
            return dict(json.loads(self._list.read_bytes())["sha256"])
        # Earlier releases listed their files in markers, without hashes.
        files = []
        for marker in self._earlier_markers():
            with suppress(OSError, ValueError, KeyError):
                files += json.loads(marker.read_bytes())["files"]
        return {name: _UNHASHED for name in files if not self._names or Path(name).parts[0] in self._names}

    def _earlier_markers(self) -> list[Path]:
        return [*self.folder.glob(".submitted-*"), *self.folder.glob(".published-*")]

    def remove_earlier_markers(self) -> None:
        """Once every kind has its list."""
        for marker in self._earlier_markers():
            marker.unlink()

    def keep_users_copies(self, names: Iterable[str]) -> None:
        """Copy aside each of these files that is not as a run wrote it, since it may be replaced next."""
        hashes = self.hashes()
        for name in names:
            path = self.folder / name
            if not path.is_file() or hashes.get(name) == _UNHASHED or hashes.get(name) == (digest := _sha256(path)):
                continue
            kept = path.with_name(f"{path.stem}.yours-{digest[:8]}{path.suffix}")
            if not kept.exists():
                with replacing(kept) as draft:
                    shutil.copy2(path, draft)
                print(f"{path} is not as casmi-eval wrote it. Your version is kept as {kept.name}.", file=sys.stderr)

    def _save(self, hashes: Mapping[str, str]) -> None:
        with replacing(self._list) as draft:
            draft.write_text(json.dumps({"format_version": _LIST_FORMAT_VERSION, "sha256": hashes}), encoding="utf-8")
        (self.folder / _OURS).touch()

    def keep(self) -> None:
        """Leave them as they are."""
        self._save(self.hashes())

    def withdraw(self) -> None:
        """Remove them, and the folders that this leaves empty."""
        names = list(self.hashes())
        self.keep_users_copies(names)
        for name in names:
            (self.folder / name).unlink(missing_ok=True)
            for parent in Path(name).parents[:-1]:
                with suppress(OSError):
                    (self.folder / parent).rmdir()
        self._save({})

    def replace_with(self, files: Mapping[str, Path]) -> None:
        """A stop leaves some of the old files or some of the new, but never both. A manifest comes last."""
        self.withdraw()
        self.keep_users_copies(files)
        self._save({name: _sha256(source) for name, source in files.items()})
        for name in sorted(files, key=lambda name: Path(name).name == MANIFEST):
            copy_file(files[name], self.folder / name)


def copy_file(source: Path, target: Path) -> None:
    with replacing(target) as draft:
        copy_keeping_executable(source, draft)
