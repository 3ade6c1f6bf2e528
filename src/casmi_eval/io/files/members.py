"""The files behind a path, be it plain, compressed, a folder or an archive, as streams within the limits."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pyarrow as pa

from casmi_eval.support import limits
from casmi_eval.support.errors import InputError

UNDECODED_BYTE = re.compile(r"\\x[89a-f][0-9a-f]")  # as `Member.text` shows one that is not UTF-8
_HEAD_BYTES = 2**16
_BLOCK_CHARACTERS = 2**19
_MAX_NESTING = 4
_SMALL_BYTES = 16 * 2**20  # Below this, any ratio of compression is harmless.
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ\x00": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda stream: pa.CompressedInputStream(stream, "zstd"),
}
_PACKING_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip")
_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)


@dataclass
class Member:
    """One file, open until the next is asked for."""

    name: str  # as messages show it
    stream: "io.BufferedReader[Any]"
    head: bytes
    is_alone: bool  # False in a folder, or in an archive that may hold others
    path: Path | None = None  # where these very bytes lie on disk

    @property
    def plain_name(self) -> PurePosixPath:
        return without_packing(self.name)

    @property
    def is_parquet(self) -> bool:
        return self.head.startswith(b"PAR1") or self.plain_name.suffix.lower() == ".parquet"

    def head_text(self) -> str:
        return self.head.decode("utf-8-sig", "replace").replace("\r", "\n")

    def refuse_binary(self) -> None:
        _refuse_binary(self.name, self.head_text())

    def text(self) -> io.TextIOWrapper:
        # Bytes that are not UTF-8 stay visible as \xb5, so two names never become one.
        return io.TextIOWrapper(self.stream, encoding="utf-8-sig", errors="backslashreplace")

    def lines(self) -> Iterator[str]:
        """The lines, each with its end as a line feed."""
        return chain.from_iterable(map(io.StringIO, self.blocks_of_lines()))

    def blocks_of_lines(self) -> Iterator[str]:
        text = self.text()
        lines_before = 0
        while block := text.read(_BLOCK_CHARACTERS):
            _refuse_binary(self.name, block)
            lines_before += block.count("\n")
            rest = text.readline(limits.MAX_LINE_BYTES)
            if len(rest) == limits.MAX_LINE_BYTES:
                raise too_long(self.name, lines_before + 1, "line")
            lines_before += 1
            yield (block + rest).replace("\ufeff", "")  # Joined files keep their byte-order marks.

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """A path to the bytes, for formats that are read from their end."""
        if self.path is not None:
            yield self.path
            return
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "unpacked"
            with path.open("wb") as copy:
                shutil.copyfileobj(self.stream, copy)
            yield path


def without_packing(path: str) -> PurePosixPath:
    """A file's own name, less any suffix of compression."""
    name = PurePosixPath(Path(path).name)
    while name.suffix.lower() in _PACKING_SUFFIXES:
        name = name.with_suffix("")
    return name


def too_long(name: str, line: int, what: str) -> InputError:
    return InputError(
        f"{name}, line {line}: this {what} is longer than the limit of {limits.MAX_LINE_BYTES // 2**20} MiB. "
        "Check that the file is whole and of the right format."
    )


def damaged(name: str, reason: object) -> InputError:
    return InputError(f"{name} is cut off or damaged ({reason}). Download or export it again.")


def check_unpacked_size(name: str, unpacked_bytes: int, packed_bytes: int) -> None:
    if unpacked_bytes > limits.MAX_DECOMPRESSED_BYTES:
        limit = f"{limits.MAX_DECOMPRESSED_BYTES / 2**30:g} GiB"
    elif unpacked_bytes > max(_SMALL_BYTES, limits.MAX_DECOMPRESSION_RATIO * packed_bytes):
        limit = f"{limits.MAX_DECOMPRESSION_RATIO} times its size"
    else:
        return
    raise InputError(f"{name} decompresses past the limit of {limit}. If you trust it, give it uncompressed.")


def _refuse_binary(name: str, text: str) -> None:
    if "\0" in text:
        raise InputError(
            f"{name} is not UTF-8 text: it holds zero bytes, as UTF-16 (Excel's 'Unicode Text'), workbooks and "
            "damaged files do. Save it as UTF-8 text ('CSV UTF-8' in Excel)."
        )


class _Guarded(io.RawIOBase):
    """A stream that turns damage and outsize content into an `InputError`."""

    def __init__(self, name: str, source: IO[bytes], packed_bytes: Callable[[], int] | None) -> None:
        self._name = name
        self._source = source
        self._packed_bytes = packed_bytes
        self._count = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._source.read(len(buffer))
        except _DAMAGE as error:
            raise damaged(self._name, error) from error
        self._count += len(data)
        if self._packed_bytes is not None:
            check_unpacked_size(self._name, self._count, self._packed_bytes())
        buffer[: len(data)] = data
        return len(data)


def members(path: Path) -> Iterator[Member]:
    """Each file behind `path`, in a fixed order. Hidden files in folders and archives are no data."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path; a relative one starts from {Path.cwd()}.")
    is_folder = path.is_dir()
    for file in _files_in(path) if is_folder else [path]:
        if not file.is_file():
            raise InputError(f"{file} is a pipe, a device or a broken link. Inputs are read twice, so give a file.")
        with file.open("rb") as raw:
            member = _guard(str(file), raw, None, not is_folder)
            member.path = file
            yield from _unpack(member, raw.tell, _MAX_NESTING)


def only_member(path: Path, advice: str) -> Iterator[Member]:
    """The one file behind `path`, which stays open while it is looped over. `advice` says what to give instead."""
    count = 0
    for count, member in enumerate(members(path), 1):
        if count > 1:
            raise InputError(f"{path} holds several files. {advice}")
        yield member
    if count == 0:
        raise InputError(f"{path} holds no file. {advice}")


def _files_in(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if not _is_hidden(path.name):
            yield from _files_in(path) if path.is_dir() else [path]


def _is_hidden(name: str) -> bool:
    return any(part.startswith((".", "__MACOSX", "~$")) and part != ".." for part in PurePosixPath(name).parts)


def _guard(name: str, source: IO[bytes], packed_bytes: Callable[[], int] | None, is_alone: bool) -> Member:
    stream = io.BufferedReader(_Guarded(name, source, packed_bytes), _HEAD_BYTES)
    return Member(name, stream, stream.peek(_HEAD_BYTES), is_alone)


def _unpack(member: Member, packed_bytes: Callable[[], int], depth: int) -> Iterator[Member]:
    if depth < 0:
        raise InputError(f"{member.name} is packed more than {_MAX_NESTING} levels deep. Unpack it first.")
    decompress = next((opener for magic, opener in _DECOMPRESSORS.items() if member.head.startswith(magic)), None)
    if decompress is not None:
        inner = iter([_guard(member.name, decompress(member.stream), packed_bytes, member.is_alone)])
    elif member.head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        yield from _zip_members(member, depth)
        return
    elif member.head[257:263] in (b"ustar\0", b"ustar "):
        inner = _tar_members(member, packed_bytes)
    else:
        yield member
        return
    for each in inner:
        yield from _unpack(each, packed_bytes, depth - 1)


def _zip_members(archive: Member, depth: int) -> Iterator[Member]:
    try:
        with archive.on_disk() as path, zipfile.ZipFile(path) as opened:
            if {"[Content_Types].xml", "content.xml"} & set(opened.namelist()):
                if archive.is_alone:
                    raise InputError(f"{archive.name} is a spreadsheet workbook. Save the sheet as 'CSV UTF-8'.")
                yield archive
                return
            entries = [entry for entry in opened.infolist() if not entry.is_dir() and not _is_hidden(entry.filename)]
            size = path.stat().st_size
            check_unpacked_size(archive.name, sum(entry.file_size for entry in entries), size)
            for entry in sorted(entries, key=lambda entry: entry.filename):
                if entry.flag_bits & 1:
                    raise InputError(f"{archive.name} is locked with a password. Unpack it first.")
                with opened.open(entry) as stream:
                    is_alone = archive.is_alone and len(entries) == 1
                    member = _guard(f"{archive.name}/{entry.filename}", stream, None, is_alone)
                    yield from _unpack(member, lambda: size, depth - 1)
    except NotImplementedError as error:
        raise InputError(f"{archive.name}: {error}. Unpack it first.") from error
    except zipfile.BadZipFile as error:
        raise damaged(archive.name, error) from error


def _tar_members(archive: Member, packed_bytes: Callable[[], int]) -> Iterator[Member]:
    try:
        with tarfile.open(fileobj=archive.stream, mode="r|") as opened:
            while entry := opened.next():
                opened.members.clear()  # type: ignore[attr-defined]  # It would keep every header.
                if entry.isfile() and not _is_hidden(entry.name) and (stream := opened.extractfile(entry)):
                    yield _guard(f"{archive.name}/{entry.name}", stream, packed_bytes, False)
            # tarfile takes a missing or broken header for the end. A true end is zeros, and nothing else.
            ending: set[int] = set()
            while block := opened.fileobj.read(_HEAD_BYTES):
                ending.update(block)
            if ending != {0}:
                raise damaged(archive.name, "the archive has no proper end")
    except tarfile.TarError as error:
        raise damaged(archive.name, error) from error
