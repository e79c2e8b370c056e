import os

import pytest

from support.recordings import Recordings


@pytest.fixture
def recordings(tmp_path):
    (tmp_path / "recordings").mkdir()
    return Recordings(tmp_path / "recordings")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"In CI, nothing may be skipped. {report.longrepr[2]}"
