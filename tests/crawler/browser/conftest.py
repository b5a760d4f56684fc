import pytest

from crawler.browser import tabs
from tests.support import programs


@pytest.fixture(autouse=True, scope="package")
def chromium():
    """These tests share one Chromium, as the crawls of a worker do."""
    programs.find("chromium-headless-shell")
    yield
    tabs.pool.stop_if_idle()
