import os
import shutil

import pytest
from made_up_logs import add_version
from made_up_results import HOSTILE
from playwright.sync_api import sync_playwright

from casmi_eval.cli.main import main

PUBLIC_SCORES = ("0.1", "0.2", "0.3", "0.4", "0.5", "1e308")


@pytest.fixture
def page():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program).new_page(viewport={"width": 400, "height": 800})


def test_the_page_plots_public_scores_and_text_stays_text(page, tmp_path):
    method, path = tmp_path / HOSTILE[1], tmp_path / "log.html"
    for n_first, (text, score) in enumerate(zip(HOSTILE, PUBLIC_SCORES, strict=True)):
        add_version(method, [1] * n_first + [3] * (8 - n_first), config={HOSTILE[0]: text})
        assert main(["note", str(method), text, "--public-score", score]) == 0
    assert main(["log", str(tmp_path), "--html", str(path)]) == 0
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.goto(path.as_uri())
    assert (requests, errors, page.locator("img, script").count()) == ([path.as_uri()], [], 0)
    assert [text.split(" (public")[0] for text in page.locator(".note").all_text_contents()] == HOSTILE
    assert "can be trusted" in page.locator(".agreement").text_content()
    boxes = sorted((box["x"], box["y"]) for dot in page.locator("circle").all() if (box := dot.bounding_box()))
    assert len(boxes) == 5
    assert [y for _, y in boxes] == sorted((y for _, y in boxes), reverse=True)
    assert "not drawn: 1 here" in page.locator("#public").text_content()
    assert "6 tries on solution 1" in page.locator("#tries").text_content()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
