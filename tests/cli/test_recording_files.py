"""Files of other versions and programs, damaged ones, and disks that are full or read-only."""

import contextlib
import csv
import json
import os
import shlex
import shutil
import sqlite3

import pytest

from support.product import LOAD, MIB, ROOT, about_memory, assert_fails_clearly, execute

CLEMSON_TABLES = ("job", "job_node", "job_node_stat", "job_gpu_stat")
READERS = (("-load", 7), ("export", 7), ("recordings",), ("recordings", "delete", 7))


def holds(expected, actual):
    """Later versions may add keys."""
    if isinstance(expected, dict):
        return all(key in actual and holds(value, actual[key]) for key, value in expected.items())
    if isinstance(expected, list):
        return len(expected) == len(actual) and all(map(holds, expected, actual))
    return expected == actual


@pytest.mark.parametrize("version", sorted((ROOT / "tests/data").glob("format-*")), ids=lambda path: path.name)
def test_every_released_format_opens_whole(recordings, version):
    shutil.copy(version / "jobstats.db", recordings.path)
    shutil.copytree(version / "jobstats.db.journals", recordings.journal_folder)
    expected_files = sorted(version.glob("*.json"))
    assert len(recordings.listed()) == len(expected_files) == 2
    for file in expected_files:
        assert holds(json.loads(file.read_text()), recordings.load(file.stem))
        assert holds(
            list(csv.DictReader(file.with_suffix(".csv").read_text().splitlines())), recordings.rows(file.stem)
        )


@pytest.fixture
def clemsons(recordings):
    shutil.copyfile(ROOT / "tests/data/clemson-jobstats.db", recordings.path)
    return recordings


def test_clemsons_database_opens_whole(clemsons):
    original = clemsons.path.read_bytes()
    report = clemsons.load(24)
    assert (report["job"]["name"], report["job"]["user"], report["job"]["state"]) == ("legacy", "alice", "UNKNOWN")
    assert [report["requested"][key] for key in ("nodes", "cores", "gpus", "walltime_seconds")] == [2, 4, 2, 600]
    for node in report["nodes"]:
        assert (node["cpu_seconds"], node["memory_peak_bytes"]) == (pytest.approx(6.1, rel=0.02), about_memory(310))
        assert [(gpu["model"], gpu["memory_peak_bytes"]) for gpu in node["gpus"]] == [("Tesla T4", 1032 * MIB)]

    rows = clemsons.rows(24)
    assert sorted((row["node"], int(row["memory_bytes"]), float(row["cpu_seconds"])) for row in rows) == sorted(
        (node, memory, round(cpu / 1e9, 6))
        for node, memory, cpu in clemsons.sql("SELECT hostname, memory_used_bytes, cpu_time_ns FROM job_node_stat")
    )
    assert sorted((row["node"], int(row["gpu0_utilization_percent"])) for row in rows) == sorted(
        clemsons.sql("SELECT hostname, compute_usage FROM job_gpu_stat")
    )
    assert [(job["job_id"], job["state"], job["samples"]) for job in clemsons.listed()] == [("24", "UNKNOWN", 40)]
    assert "Timeline" in clemsons.text("-load", 24)
    assert (clemsons.path.read_bytes(), list(clemsons.path.parent.iterdir())) == (original, [clemsons.path])


def test_clemsons_tables_stay_as_they_were(clemsons):
    def their_tables():
        schema = clemsons.sql("SELECT name, sql FROM sqlite_master WHERE tbl_name NOT LIKE 'jobperf%'")
        return schema, [clemsons.sql(f"SELECT * FROM {table}") for table in CLEMSON_TABLES]

    before, report = their_tables(), clemsons.load(24)
    job = clemsons.run("sleep=0.2")["job"]["id"]
    assert {entry["job_id"] for entry in clemsons.listed()} == {"24", job}
    assert_fails_clearly(clemsons.attempt("recordings", "delete", 24), 1, "Clemson")
    assert clemsons.text("recordings", "prune", "--older-than=0s") == "Deleted 1 recording.\n"
    assert (their_tables(), clemsons.load(24)["nodes"]) == (before, report["nodes"])


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def another_programs(recordings, mode="DELETE"):
    recordings.path.unlink()
    with contextlib.closing(sqlite3.connect(recordings.path)) as connection:
        connection.executescript(f"PRAGMA journal_mode = {mode}; CREATE TABLE job (title); INSERT INTO job VALUES (1)")


@pytest.mark.parametrize(
    ("spoil", "words", "keeps_a_journal"),
    [
        (lambda db: db.sql("UPDATE jobperf_format SET version = 99"), "newer jobperf", True),
        (lambda db: os.truncate(db.path, db.path.stat().st_size // 2), "is damaged", True),
        (lambda db: overwrite(db.path, 100, b"\xff" * 20000), "is damaged", True),
        (lambda db: db.path.write_text("#!/bin/bash\necho my thesis\n"), "not a jobperf database", False),
        (lambda db: db.path.write_text("x"), "not a jobperf database", False),
        (another_programs, "not a jobperf database", False),
        (lambda db: another_programs(db, "WAL"), "not a jobperf database", False),
    ],
    ids=["newer", "cut", "overwritten", "text", "one byte", "other tables", "WAL"],
)
def test_a_file_that_cannot_be_used_is_left_untouched(recordings, spoil, words, keeps_a_journal):
    recordings.invent(7, 2, 3000)
    recordings.load(7)
    spoil(recordings)
    original = recordings.path.read_bytes()
    recorded = recordings.attempt("run", "-record", "--output=/dev/null", "/bin/sh", "-c", "exit 3")
    assert (recorded.returncode, recorded.stderr.count("\n"), words in recorded.stderr) == (3, 1, True)
    for arguments in READERS:
        assert_fails_clearly(recordings.attempt(*arguments), 1, words, str(recordings.path))
    assert recordings.path.read_bytes() == original

    recordings.path.unlink()
    assert [job["state"] for job in recordings.listed()] == ["FAILED"] * keeps_a_journal


def test_damage_that_sqlite_cannot_see(recordings):
    recordings.invent(7, 1, 1000)
    recordings.load(7)
    [(samples,)] = recordings.sql("SELECT samples FROM jobperf_chunks")
    offset = recordings.path.read_bytes().index(samples[-2000:-1990])
    overwrite(recordings.path, offset, bytes([samples[-2000] ^ 1]))
    assert_fails_clearly(recordings.attempt("export", 7), 1, "is damaged")


def test_a_report_does_without_a_damaged_database(recordings, slurm):
    recordings.path.write_text("nonsense")
    slurm.accounts("JobID\n7")
    result = slurm.attempt("-record-db", recordings.path, 7)
    assert (result.returncode, "COMPLETED" in result.stdout, "Recordings are left out" in result.stderr) == (
        0,
        True,
        True,
    )


@pytest.mark.parametrize(
    ("offset", "data", "words", "samples"),
    [
        (16, b"9", "newer jobperf", []),
        (0, b"junk", "is damaged", []),
        (9000, bytes(100), "damaged in places", [297, 298]),
    ],
)
def test_a_journal_that_is_damaged_or_newer_is_kept(recordings, offset, data, words, samples):
    recordings.invent(7, 1, 300)
    [journal] = recordings.journals()
    overwrite(journal, offset, data)
    original = journal.read_bytes()
    for _ in range(2):
        result = recordings.attempt("recordings", "--json")
        assert (result.returncode, result.stderr.count("\n"), words in result.stderr) == (0, 1, True)
        assert [job["samples"] in samples for job in json.loads(result.stdout)] == [True] * bool(samples)
    assert journal.read_bytes() == original


def test_a_limit_on_file_size_stops_the_recording_only(recordings):
    command = shlex.join(recordings.command("run", "-record", "-rate=10ms", "--output=/dev/null", LOAD, "sleep=2"))
    result = execute(["sh", "-c", f"ulimit -f 8; {command}"])
    assert (result.returncode, result.stderr.count("\n"), "Recording has stopped" in result.stderr) == (0, 1, True)
    assert recordings.listed()[0]["samples"] > 10


def on_a_disk_of_its_own(recordings, script):
    """A tmpfs of 256 KiB in a mount namespace. `jobperf` in the script uses a database on it."""
    if execute(["unshare", "-rm", "mount", "-t", "tmpfs", "none", recordings.path.parent]).returncode != 0:
        pytest.skip("no tmpfs can be mounted here")
    prelude = f"""
        set -e; mount -t tmpfs -o size=256k none {recordings.path.parent}; cd {recordings.path.parent}
        jobperf() {{ PATH=/nonexistent {shlex.join(recordings.command())} "$@"; }}
        record() {{ jobperf run -record -rate=10ms --output=/dev/null -- "$@"; }}
    """
    result = execute(["unshare", "-rm", "sh", "-c", prelude + script])
    assert result.returncode == 0, result
    return result


def test_a_full_disk(recordings):
    result = on_a_disk_of_its_own(
        recordings,
        f"""
        record {LOAD} memory=50 sleep=0.5
        record /bin/sh -c '{LOAD} sleep=0.5; {LOAD} write=1 >filler 2>&-; {LOAD} sleep=3; exit 4' || echo $?
        record {LOAD} sleep=0.1
        jobperf recordings --json | tr -d '\\n'; echo
        rm filler; jobperf recordings --json | tr -d '\\n'
        """,
    )
    status, while_full, afterwards = result.stdout.splitlines()
    assert (status, while_full) == ("4", afterwards)
    first, second = json.loads(afterwards)
    assert (first["state"], first["memory_peak_bytes"], second["samples"] > 10) == ("COMPLETED", about_memory(50), True)
    warnings = result.stderr.splitlines()
    assert ["Recording has stopped" in line and "No space left" in line for line in warnings] == [True, True, False]
    assert "cannot be written" in warnings[2]


def test_a_read_only_disk(recordings):
    result = on_a_disk_of_its_own(
        recordings,
        f"""
        record {LOAD} sleep=0.1; {ROOT}/build/release/make-recording jobstats.db 7 2 100
        mount -o remount,ro,bind .; jobperf recordings --json
        """,
    )
    assert sorted(job["samples"] == 200 for job in json.loads(result.stdout)) == [False, True]
