"""Fetching a file, whole or not at all."""

import http.client
import urllib.error
import urllib.request
from pathlib import Path
from urllib.parse import urlsplit

from tqdm import tqdm

from casmi_eval.atomic import replacing
from casmi_eval.errors import InputError
from casmi_eval.io.files import members

_TIMEOUT_SECONDS = 60
_CHUNK_BYTES = 2**16


def download(url: str, target: Path) -> None:
    """Save `url` as `target`. After any failure, `target` is as it was."""
    if not url.lower().startswith(("http://", "https://")):
        raise InputError(f"{url} is not an http or https address.")
    with replacing(Path(target)) as draft:
        try:
            _fetch(url, draft)
        except urllib.error.HTTPError as error:
            error.close()
            raise InputError(f"{url} answered {error.code} ({error.reason}). Check the address.") from error
        except (http.client.IncompleteRead, ConnectionError, TimeoutError, EOFError) as error:
            raise InputError(f"The download of {url} was cut off ({error}). Nothing was kept; try again.") from error
        except (urllib.error.URLError, http.client.HTTPException, ValueError) as error:
            raise InputError(
                f"{url} could not be fetched ({getattr(error, 'reason', error)}). Check the address and the "
                "connection, or download it yourself and give its path."
            ) from error


def _fetch(url: str, draft: Path) -> None:
    with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response, draft.open("wb") as file:
        size = response.length
        title = Path(urlsplit(url).path).name
        with tqdm(total=size, desc=title, unit="B", unit_scale=True, mininterval=1) as progress:
            while chunk := response.read(_CHUNK_BYTES):
                progress.update(file.write(chunk))
        if size is not None and file.tell() != size:
            raise EOFError(f"{file.tell():,} of {size:,} bytes")
    if size is None:
        _check_unpacks(draft)


def _check_unpacks(path: Path) -> None:
    """A server that makes an archive on request states no length. Only the archive then shows a missing end."""
    try:
        for member in members(path):
            while member.stream.read(_CHUNK_BYTES):
                pass
    except InputError as error:
        raise EOFError("the archive does not unpack to its end") from error
