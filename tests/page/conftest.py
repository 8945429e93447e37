import pytest

from tests.page.browser import chromium


# No wider, since Playwright holds the thread's event loop, which other tests need.
@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running
