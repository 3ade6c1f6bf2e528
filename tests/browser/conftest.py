import os
import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a page. Afterwards it must have asked for nothing, raised nothing and run none of the user's text."""
    page = browser.new_page()
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url.split("#")[0]))
    page.on("pageerror", errors.append)
    page.on("console", lambda message: errors.append(message.text))

    def open_page(path):
        page.goto(path.as_uri())
        return page

    yield open_page
    assert (set(requests), errors) == ({page.url.split("#")[0]}, [])
    assert page.evaluate("window.hacked") is None
    assert page.locator("img").count() == 0
    page.close()
