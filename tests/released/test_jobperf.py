"""jobperf opens what each release stored, and prints of it what that release printed."""

import contextlib
import json
import sqlite3

import pytest

from support.compatibility import csv_breaks, is_corrected_by_jobperfd, json_breaks, metric_breaks
from support.product import LOAD
from support.released import COMMANDS, ROUTES, ReplayedRelease


def in_order_of_names(text):
    if text.startswith("["):
        return json.dumps(sorted(json.loads(text), key=lambda group: group["name"]))
    header, *rows = text.splitlines()
    return "\n".join([header, *sorted(rows)])


def breaks(sample, current):
    released = sample.read_text()
    if "by-name" in sample.name:  # groups are in the order of their waste, which two of them all but share
        released, current = (in_order_of_names(text) for text in (released, current))
    if sample.suffix == ".json":
        return list(json_breaks(json.loads(released), json.loads(current)))
    return list((csv_breaks if sample.suffix == ".csv" else metric_breaks)(released, current))


def job_table(database):
    """The type of each documented column, and the rows."""
    with contextlib.closing(sqlite3.connect(f"file:{database}?immutable=1", uri=True)) as connection:
        columns = connection.execute("SELECT name, type FROM pragma_table_info('jobperf_jobs')")
        types = {name: kind for name, kind in columns if name not in ("id", "key", "description")}
        rows = connection.execute(f"SELECT {', '.join(types)} FROM jobperf_jobs ORDER BY start_time")
        return types, [dict(zip(types, row, strict=True)) for row in rows]


@pytest.mark.parametrize("name", COMMANDS)
def test_commands(samples, tmp_path, name):
    has_cluster, arguments = COMMANDS[name]
    printed = ReplayedRelease(samples, tmp_path, has_cluster).prints(arguments)
    found = breaks(samples / "printed" / name, printed)
    assert [sentence for sentence in found if not (has_cluster and is_corrected_by_jobperfd(sentence))] == []


def test_routes(samples, tmp_path):
    with ReplayedRelease(samples, tmp_path, has_cluster=False).serves("-load", "1") as page:
        for name, route in ROUTES.items():
            assert breaks(samples / "printed" / name, page.request(route).body.decode()) == [], route


def test_a_new_run_is_reported_and_stored_as_before(samples, tmp_path):
    jobperf = ReplayedRelease(samples, tmp_path, has_cluster=False)
    result = jobperf.attempt("run", "-record", "-record-db", "new.db", "--json", "--processes", LOAD, "cpu=0.1")
    released = json.loads((samples / "live/run.json").read_text())
    assert list(json_breaks(released, json.loads(result.stderr), with_values=False)) == []
    assert job_table(samples / "recordings/jobstats.db")[0].items() <= job_table(tmp_path / "new.db")[0].items()


def test_folding_the_journal_adds_its_row_and_keeps_the_others(samples, tmp_path):
    jobperf = ReplayedRelease(samples, tmp_path, has_cluster=False)
    jobperf.prints("recordings")
    *kept, added = job_table(jobperf.database)[1]
    assert list(json_breaks(job_table(samples / "recordings/jobstats.db")[1], kept)) == []
    listed = json.loads((samples / "printed/recordings.json").read_text())[-1]
    figures = {key: listed[key] for key in ("job_id", "cpu_seconds", "memory_peak_bytes", "samples")}
    assert list(json_breaks(figures, added)) == []


def test_the_comparison_notices_each_kind_of_break():
    released = {"gone": 1, "type": 1, "value": 1, "null": 1, "size_bytes": 1, "list": [1], "unknown": None}
    current = {"type": True, "value": 2, "null": None, "size_bytes": 1.0, "list": [], "unknown": 1, "added": 1}
    found = [sentence.split()[0] for sentence in json_breaks(released, current)]
    assert found == [".gone", ".type", ".value", ".null", ".size_bytes", ".list"]
    assert list(csv_breaks("a,b\n1,2", "c,a\n3,1")) == [".0.b has gone"]
    metrics = '# TYPE a gauge\na{node="n1"} 1'
    for changed in (metrics.replace("gauge", "counter"), metrics.replace("node", "host"), metrics + "0"):
        assert len(list(metric_breaks(metrics, changed))) == 1
