import gzip
import hashlib
import io
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pandas as pd
import pytest

from casmi_eval.io.downloads import download
from casmi_eval.support.errors import InputError

TABLE = b"name,smiles\n" + b"".join(b"m%d,CCO\n" % number for number in range(2000))
PAGE = b"<!DOCTYPE html>\n<html><body><form>Sign in</form></body></html>"


def zipped():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("a.csv", TABLE)
    return packed.getvalue()


def tarred():
    packed = io.BytesIO()
    entry = tarfile.TarInfo("a.csv")
    entry.size = len(TABLE)
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.addfile(entry, io.BytesIO(TABLE))
    return packed.getvalue()


WITH_AN_END = {
    "gzip": gzip.compress(TABLE),
    "zip": zipped(),
    "tar": tarred(),
    "parquet": pd.read_csv(io.BytesIO(TABLE)).to_parquet(),
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        moved = (302, {"Location": "/file", "Content-Length": "0"}, b"")
        status, headers, body = moved if self.path == "/moved" else self.server.reply
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def serve(server):
    """Sets the server's reply, and gives its address."""

    def serve(body, framing="sized", *, status=200, cut=False, headers=()):
        headers = dict(headers)
        if framing == "chunked":
            headers["Transfer-Encoding"] = "chunked"
            body = b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
        elif framing == "sized":
            headers["Content-Length"] = str(len(body))
        server.reply = status, headers, body[: len(body) // 2] if cut else body
        return f"http://127.0.0.1:{server.server_port}/file"

    return serve


@pytest.fixture
def refused(tmp_path):
    def refused(url, message, **options):
        with pytest.raises(InputError, match=message):
            download(url, tmp_path / "a.csv", **options)
        assert not list(tmp_path.iterdir())

    return refused


@pytest.fixture
def fetched(tmp_path):
    def fetched(url, **options):
        download(url, tmp_path / "a.csv", **options)
        return (tmp_path / "a.csv").read_bytes()

    return fetched


@pytest.mark.parametrize("kind", WITH_AN_END)
@pytest.mark.parametrize("framing", ["sized", "chunked", "bare"])
def test_a_download_is_whole_or_leaves_the_target_alone(serve, tmp_path, framing, kind):
    target = tmp_path / "new" / "a"
    download(serve(WITH_AN_END[kind], framing), target)
    with pytest.raises(InputError, match="was cut off"):
        download(serve(WITH_AN_END[kind], framing, cut=True), target)
    assert {path.name: path.read_bytes() for path in target.parent.iterdir()} == {"a": WITH_AN_END[kind]}


@pytest.mark.parametrize("framing", ["sized", "chunked"])
def test_plain_text_whose_end_the_server_marks(serve, refused, fetched, framing):
    refused(serve(TABLE, framing, cut=True), "was cut off")
    assert fetched(serve(TABLE, framing)) == TABLE


def test_plain_text_without_a_length_needs_a_checksum(serve, refused, fetched):
    checksum = f"#sha256={hashlib.sha256(TABLE).hexdigest()}"
    refused(serve(TABLE, "bare"), "stated no length.*#sha256=HEX")
    refused(serve(TABLE, "bare", cut=True) + checksum, "checksum is")
    assert fetched(serve(TABLE, "bare") + checksum) == TABLE


def test_an_archive_that_is_cut_off_on_the_server(serve, refused):
    refused(serve(WITH_AN_END["gzip"][:-20]), "was cut off")


def test_a_body_that_is_packed_for_the_way_is_checked_as_an_archive(serve, refused, fetched):
    headers = {"Content-Encoding": "gzip"}
    refused(serve(WITH_AN_END["gzip"], "bare", cut=True, headers=headers), "was cut off")
    assert fetched(serve(WITH_AN_END["gzip"], "bare", headers=headers)) == WITH_AN_END["gzip"]


@pytest.mark.parametrize("status", [202, 204, 206, 304, 401, 404, 500])
def test_only_200_is_a_file(serve, refused, status):
    refused(serve(b"" if status in (204, 304) else TABLE, status=status), f"answered {status}")


@pytest.mark.parametrize("body", [b"", b" \r\n", gzip.compress(b"")])
def test_an_empty_body(serve, refused, body):
    refused(serve(body), "empty file")


@pytest.mark.parametrize(
    ("body", "stated_type"),
    [
        (PAGE, "text/html"),
        (PAGE, "application/octet-stream"),
        (gzip.compress(PAGE), "text/html"),
        (b'\xef\xbb\xbf\n<?xml version="1.0"?><!-- a --><HTML lang="en">', "text/csv"),
        (b'Please <a href="/login">sign in</a>', "text/html; charset=utf-8"),
    ],
)
def test_a_web_page_behind_a_redirect(serve, refused, body, stated_type):
    refused(serve(body, headers={"Content-Type": stated_type}).replace("/file", "/moved"), "web page")


@pytest.mark.parametrize("body", [TABLE, b'<?xml version="1.0"?>\n<mzML><precursor/><activation/></mzML>'])
def test_data_that_the_server_calls_html_is_kept(serve, fetched, body):
    assert fetched(serve(body, headers={"Content-Type": "text/html"}).replace("/file", "/moved")) == body


@pytest.mark.parametrize("name", ["md5", "sha1", "SHA256", "sha3_512", "blake2b"])
def test_checksums(serve, refused, fetched, name):
    right, wrong = (hashlib.new(name.lower(), body).hexdigest() for body in (TABLE, b"other"))
    refused(f"{serve(TABLE)}#{name}={wrong}", f"checksum is {right}, not {wrong}")
    assert fetched(f"{serve(TABLE)}#{name}={right.upper()}") == TABLE


@pytest.mark.parametrize("fragment", ["sha256=", "sha256=abc", "sha265=abc", "sha256:" + "a" * 64, "a" * 64])
def test_a_mistyped_checksum_is_not_passed_over(serve, refused, fragment):
    refused(f"{serve(TABLE)}#{fragment}", "a checksum")


def test_another_fragment_is_no_checksum(serve, fetched):
    assert fetched(f"{serve(TABLE)}#gid=0") == TABLE


def test_the_callers_check_sees_the_draft_under_the_targets_name(serve, refused, fetched):
    def unreadable(draft):
        raise InputError(f"{draft} has no spectra.")

    refused(serve(TABLE), r"^http://\S+/file has no spectra", check=unreadable)
    seen = []
    fetched(serve(TABLE), check=lambda draft: seen.append((draft.name, draft.read_bytes())))
    assert seen == [("a.csv", TABLE)]


def test_bad_addresses(refused, tmp_path):
    refused(tmp_path.as_uri(), "not an http")
    refused("http://", "could not be fetched")
