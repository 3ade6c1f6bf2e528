import gzip
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from casmi_eval.errors import InputError
from casmi_eval.io.download import download

BODY = gzip.compress(bytes(range(256)) * 40)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(404 if "missing" in self.path else 200)
        body = BODY
        if "chunked" in self.path:
            self.send_header("Transfer-Encoding", "chunked")
            body = b"%x\r\n%s\r\n0\r\n\r\n" % (len(BODY), BODY)
        elif "sized" in self.path:
            self.send_header("Content-Length", str(len(BODY)))
        self.end_headers()
        self.wfile.write(body[:-20] if "cut" in self.path else body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def address():
    with HTTPServer(("127.0.0.1", 0), Handler) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("framing", ["sized", "chunked", "bare"])
def test_a_download_is_whole_or_leaves_the_target_alone(address, tmp_path, framing):
    target = tmp_path / "new" / "a.gz"
    download(f"{address}/{framing}", target)
    with pytest.raises(InputError, match="was cut off"):
        download(f"{address}/{framing}/cut", target)
    assert {path.name: path.read_bytes() for path in target.parent.iterdir()} == {"a.gz": BODY}


def test_bad_addresses(address, tmp_path):
    with pytest.raises(InputError, match="answered 404"):
        download(f"{address}/missing", tmp_path / "a")
    with pytest.raises(InputError, match="not an http"):
        download(tmp_path.as_uri(), tmp_path / "a")
    assert not list(tmp_path.iterdir())
