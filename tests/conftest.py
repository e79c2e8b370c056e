import os
import signal

import pytest

pytest.register_assert_rewrite("support")  # so that a helper's failure shows the values

from support.recordings import Recordings  # noqa: E402


def pytest_configure():
    """Under nohup or '&', what the tests start would inherit that these are ignored. A handler is not inherited."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture
def recordings(tmp_path):
    (tmp_path / "recordings").mkdir()
    return Recordings(tmp_path / "recordings")


def cluster_kind(item):
    return item.callspec.params.get("cluster", "") if hasattr(item, "callspec") else ""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The tests of one cluster, or else of one file, run in a row and in one process, so that each lab starts once.

    The longest rows come first, so that processes end together. The guest is last, since it is never quite idle.
    """
    ranks = {"cgroup": 0, "": 2, "v2": 3}
    items.sort(key=lambda item: (ranks.get(cluster_kind(item), 1), cluster_kind(item)))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(cluster_kind(item) or f"{item.path.parent.name}-{item.path.stem}"))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"In CI, nothing may be skipped. {report.longrepr[2]}"
