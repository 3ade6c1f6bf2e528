"""config/massbank.yaml, on a sample of the release that a local server hands out."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml
from as_a_user import CASMI_EVAL, ROOT, call

SAMPLE = ROOT.parent / "shared" / "benchmarks" / "massbank_sample.tar.gz"
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not SAMPLE.exists(), reason="the MassBank sample is absent")]


class CutOffOnce(BaseHTTPRequestHandler):
    """States no length, like a server that makes the archive on request."""

    def do_GET(self):
        self.server.requests += 1
        self.send_response(200)
        self.end_headers()
        self.wfile.write(SAMPLE.read_bytes()[: 500_000 if self.server.requests == 1 else None])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), CutOffOnce) as server:
        server.requests = 0
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_cut_off_download_stops_the_run_and_the_next_run_reports(server, tmp_path):
    config = yaml.safe_load((ROOT / "config" / "massbank.yaml").read_text())
    config["library"] = f"http://127.0.0.1:{server.server_port}/{config['library'].rsplit('/', 1)[1]}"
    (tmp_path / "casmi-eval.yaml").write_text(yaml.safe_dump(config))

    assert "was cut off" in call(*CASMI_EVAL, "run", cwd=tmp_path, code=1)
    assert not list(tmp_path.rglob("*.tar.gz"))

    assert "unrealistically easy" in call(*CASMI_EVAL, "run", cwd=tmp_path)
    result = tmp_path / "results" / "massbank" / "default"
    assert "unrealistically easy" in (result / "report.html").read_text()
    assert 0 < json.loads((result / "metrics.json").read_text())["mrr"] < 1
    assert server.requests == 2
