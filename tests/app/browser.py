"""Assertions about a page in the browser."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

VIEWPORT = {"width": 1366, "height": 768}

expect.set_options(timeout=60_000)


def assert_accessible(page):
    """Assert that axe-core finds no violation, and that the page needs no horizontal scrolling."""
    results = Axe().run(page)
    assert results.violations_count == 0, results.generate_report()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
