"""One Chromium for the package, and a server and a page for each test."""

from threading import Thread

import pytest
from playwright.sync_api import sync_playwright

from cosmopolis.app.server import AppServer
from tests.app.browser import VIEWPORT
from tests.studies import require_program


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        options = {"executable_path": require_program("chromium"), "args": ["--disable-background-networking"]}
        yield (browser := playwright.chromium.launch(**options))
        browser.close()


@pytest.fixture
def root(tmp_path):
    """The directory that the app serves."""
    (directory := tmp_path / "my lab é").mkdir()
    return directory.resolve()


@pytest.fixture
def server(root, tmp_path):
    server = AppServer(root, state_directory=tmp_path / "state")
    thread = Thread(target=server.serve_requests)
    thread.start()
    yield server
    server.request_shutdown()
    thread.join()


@pytest.fixture
def console_errors():
    """The console errors and uncaught exceptions of every tab. The test fails unless the list is empty at its end."""
    yield (errors := [])
    assert errors == []


@pytest.fixture
def context(browser, server, console_errors):
    """A browser context that has the token's cookie, and resolves relative URLs against the server."""
    with browser.new_context(base_url=server.origin, viewport=VIEWPORT) as context:
        context.on("console", lambda message: message.type == "error" and console_errors.append(message.text))
        context.on("weberror", lambda error: console_errors.append(str(error.error)))
        context.request.get(server.url, max_redirects=0)
        yield context


@pytest.fixture
def page(context):
    return context.new_page()


@pytest.fixture(autouse=True)
def restore_environment(monkeypatch):
    """The server runs in the test process, and sets PYTHONSAFEPATH for its jobs. Other tests need it unset."""
    monkeypatch.setenv("PYTHONSAFEPATH", "")
