import pytest

from support.browser import open_browser


@pytest.fixture
def browser():
    with open_browser() as opened:
        yield opened
