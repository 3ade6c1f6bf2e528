"""Fetching an input by its address, whole and readable or not at all."""

import hashlib
import os
import re
import ssl
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from urllib.parse import urldefrag

from tqdm import tqdm
from tqdm.utils import CallbackIOWrapper

from casmi_eval.io.files.members import Member, members
from casmi_eval.io.files.parquet import open_parquet
from casmi_eval.io.labelled_solution import read_any_solution
from casmi_eval.io.spectra.reading import check_spectra_file
from casmi_eval.io.structures.reading import check_structures_file
from casmi_eval.support.errors import InputError
from casmi_eval.support.steps import Resources, step

_TIMEOUT_SECONDS = 60
_CHUNK_BYTES = 2**16
_HASH_NAMES = sorted(name for name in hashlib.algorithms_guaranteed if not name.startswith("shake"))
_MEANT_AS_CHECKSUM = re.compile(r"^(sha|md|blake)[\w-]*[=:]|[0-9a-f]{32}")
_HTML_TAG = re.compile(r"<(!doctype\s+html|html|head|body|title|meta|script|form|div|h1|p|a)[\s>]", re.IGNORECASE)
_BY_HAND = "download it yourself and give its path"


class _Checksum(NamedTuple):
    algorithm: str
    digest: str


class _Reply(NamedTuple):
    marks_its_end: bool  # by a length or by chunks; otherwise a lost connection looks like the end
    is_called_html: bool


def download(url: str, target: Path, *, check: Callable[[Path], None] | None = None) -> None:
    """Save `url` as `target`. After any failure, `target` is as it was.

    The address may end in a checksum, `#sha256=HEX`. `check` gets the draft, which has the target's file name, and
    raises `InputError` if it cannot be used.
    """
    if not url.lower().startswith(("http://", "https://")):
        raise InputError(f"{url} is not an http or https address.")
    checksum = _checksum_in(url)
    address, target = url.partition("#")[0], Path(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=target.parent) as folder:
        draft = Path(folder) / target.name
        reply = _fetch(address, draft)
        try:
            _check_content(draft, reply, checksum)
            if check is not None:
                check(draft)
        except InputError as error:
            # The draft will be gone, so the message names its source.
            reason = str(error).replace(str(draft), address)
            raise InputError(f"{reason} Nothing was kept of {address}.") from error
        draft.replace(target)


def _checksum_in(url: str) -> _Checksum | None:
    fragment = urldefrag(url).fragment.lower()
    if not _MEANT_AS_CHECKSUM.search(fragment):
        return None
    algorithm, _, digest = fragment.partition("=")
    if algorithm not in _HASH_NAMES:
        raise InputError(f"{url}: write a checksum as #NAME=HEX, where NAME is one of {', '.join(_HASH_NAMES)}.")
    n_digits = 2 * hashlib.new(algorithm, usedforsecurity=False).digest_size
    if not re.fullmatch(f"[0-9a-f]{{{n_digits}}}", digest):
        raise InputError(f"{url}: a checksum by {algorithm} has {n_digits} hexadecimal digits. Copy it again.")
    return _Checksum(algorithm, digest)


def _fetch(address: str, draft: Path) -> _Reply:
    import pooch
    import requests

    replies = []
    progress = tqdm(desc=draft.name, unit="B", unit_scale=True, mininterval=1)

    def before_body(response: requests.Response, **_: Any) -> None:
        if response.is_redirect:
            return
        if response.status_code != requests.codes.ok:
            response.close()
            advice = "Try again when the file is ready" if response.status_code == 202 else "Check the address"
            raise InputError(f"{address} answered {response.status_code} ({response.reason}), not a file. {advice}.")
        # Keep the bytes as sent: the readers unpack them, and unlike urllib3 they notice a missing end.
        response.raw.headers.discard("Content-Encoding")
        progress.total = response.raw.length_remaining
        marks_its_end = response.raw.chunked or response.raw.length_remaining is not None
        replies.append(_Reply(marks_its_end, "html" in response.headers.get("Content-Type", "").lower()))

    downloader = pooch.HTTPDownloader(
        chunk_size=_CHUNK_BYTES,
        timeout=_TIMEOUT_SECONDS,
        headers={"Accept-Encoding": "identity"},
        hooks={"response": before_body},
        # The system's certificates include those of a site's proxy, which requests' own lack.
        verify=os.environ.get("REQUESTS_CA_BUNDLE") or ssl.get_default_verify_paths().cafile or True,
    )
    try:
        with progress, draft.open("wb") as file:
            downloader(address, CallbackIOWrapper(progress.update, file, "write"), None)
    except InputError:
        raise
    except (requests.RequestException, ValueError) as error:
        if replies:
            raise InputError(
                f"The download of {address} was cut off ({error}). Nothing was kept; try again."
            ) from error
        raise InputError(
            f"{address} could not be fetched ({error}). Check the address and the connection, or {_BY_HAND}."
        ) from error
    return replies[0]


def _check_content(draft: Path, reply: _Reply, checksum: _Checksum | None) -> None:
    import pooch

    heads, shows_its_end = _read_through(draft)
    if not any(head.strip() for head in heads):
        raise InputError("The server sent an empty file. Check the address.")
    if len(heads) == 1 and _is_web_page(heads[0], reply):
        raise InputError(
            f"The server sent a web page, such as one to sign in. Give the file's own address, or {_BY_HAND}."
        )
    if checksum is not None:
        found = pooch.file_hash(str(draft), checksum.algorithm)
        if found != checksum.digest:
            raise InputError(
                f"The file's {checksum.algorithm} checksum is {found}, not {checksum.digest}. It was cut off or has "
                "changed; try again, or correct the checksum."
            )
    elif not reply.marks_its_end and not shows_its_end:
        raise InputError(
            f"The server stated no length, so nothing shows whether the file was cut off after "
            f"{draft.stat().st_size:,} bytes. End the address in the file's checksum, #sha256=HEX, or {_BY_HAND}."
        )


def _read_through(draft: Path) -> tuple[list[str], bool]:
    """The starts of the first two files within, and whether the format has an end, as plain text has not."""
    heads: list[str] = []
    shows_its_end = False
    try:
        for member in members(draft):
            if len(heads) < 2:
                heads.append(member.head_text())
            shows_its_end = _reaches_its_end(member)
    except InputError as error:
        raise InputError(f"The download was cut off, or cannot be opened: {error}") from error
    return heads, shows_its_end


def _reaches_its_end(member: Member) -> bool:
    if member.head.startswith(b"PAR1"):
        with open_parquet(member):  # It reads the footer.
            return True
    is_packed = member.path is None
    while is_packed and member.stream.read(_CHUNK_BYTES):
        pass
    return is_packed


def _is_web_page(head: str, reply: _Reply) -> bool:
    """The stated type alone does not tell: servers call tables HTML, and pages binary."""
    may_be_page = reply.is_called_html or head.lstrip().startswith("<")
    return may_be_page and _HTML_TAG.search(head) is not None


def _check(path: Path, holds: str | None) -> None:
    if holds == "spectra":
        check_spectra_file(path, "any")
    elif holds == "structures":
        check_structures_file(path, [])
    elif holds == "answers":
        read_any_solution(path, None)


# A cluster's nodes often have no network.
@step("download", Resources(500))
def fetch(out: Path, *, url: str, name: str, holds: str | None) -> None:
    download(url, out / name, check=partial(_check, holds=holds))
