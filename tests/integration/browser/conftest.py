import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    """For one module only: while Playwright runs, no other test can start an event loop."""
    chromium = shutil.which("chromium")
    assert chromium, "These tests need `chromium` on the PATH."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """A page that may raise no error."""
    context = browser.new_context(viewport={"width": 1600, "height": 900})
    page, errors = context.new_page(), []
    page.on("pageerror", errors.append)
    yield page
    context.close()
    assert errors == []
