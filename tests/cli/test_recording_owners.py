"""Recordings of another user: they can be read, and nothing is ever written among them."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.product import JOBPERF, LOAD, MIB, ROOT, assert_fails_clearly, execute
from support.recordings import Recordings

ALICE, BOB = 61001, 61002
READERS = ["-load 7", "-load", "7", "seff 7", "advise 7", "list", "list 7", "export 7", "recordings"]

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can be several users")


@pytest.fixture(scope="module")
def public():
    """A folder that every user can reach, with the program in it."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        shutil.copy(JOBPERF, Path(name, "jobperf"))
        yield Path(name)


class AlicesRecordings(Recordings):
    def __init__(self, public):
        self.program = public / "jobperf"
        self.home = Path(tempfile.mkdtemp(dir=public))
        (self.home / ".local/share").mkdir(parents=True)
        super().__init__(self.home / ".local/share")
        self.environment["HOME"] = "/nonexistent"

    def files(self):
        return [self.home, *sorted(self.home.rglob("*"))]

    def hand_over(self, folder_mode=0o700, file_mode=0o600):
        for path in self.files():
            os.chown(path, ALICE, ALICE)
            path.chmod(folder_mode if path.is_dir() else file_mode)

    def state(self):
        """A folder's time also tells of a file that was made and removed again."""
        return [(path, path.stat().st_ctime_ns, path.is_file() and path.read_bytes()) for path in self.files()]

    def attempt_as(self, user, *arguments):
        command = [self.program, *self.command(*arguments)[1:]]
        return execute(command, env=self.environment, user=user, group=user, extra_groups=[], cwd="/")

    def answers(self, user, commands):
        results = [self.attempt_as(user, *command.split()) for command in commands]
        assert [(result.returncode, result.stderr) for result in results] == [(0, "")] * len(commands)
        return [result.stdout for result in results]

    def record_as(self, user):
        return self.attempt_as(user, "run", "-record", "--output=/dev/null", "/bin/sh", "-c", "exit 3")


@pytest.fixture
def alices(public):
    return AlicesRecordings(public)


@pytest.mark.parametrize("has_database", [False, True], ids=["only a journal", "a database too"])
@pytest.mark.parametrize("reader", [0, BOB], ids=["root", "bob, who may write"])
def test_a_reader_gets_the_owners_answers_and_writes_nothing(alices, reader, has_database):
    if has_database:
        alices.invent(7, 2, 20)
        alices.listed()
    alices.invent(7, 2, 40)
    alices.hand_over(*((0o777, 0o666) if reader == BOB else ()))
    before = alices.state()
    answers = alices.answers(reader, READERS)
    assert alices.state() == before
    assert "80 samples" in answers[0]
    assert answers == alices.answers(ALICE, READERS)
    assert alices.journals() == []


def test_an_ending_is_shown_and_not_stored(alices, slurm):
    alices.invent(7, 1, 10)
    alices.listed()
    alices.hand_over()
    before = alices.state()
    slurm.accounts("JobID|Cluster|Start|End\n7|invented|1772352000|1772352100")
    assert slurm.report("-record-db", alices.path, "-load", 7)["job"]["state"] == "COMPLETED"
    assert alices.state() == before


def test_a_transaction_that_was_cut_short_is_undone_only_in_a_copy(alices):
    alices.invent(7, 1, 10)
    alices.invent(8, 1, 2000)
    expected = alices.answers(0, ["export 8", "recordings"])
    whole = alices.path.read_bytes()
    script = "PRAGMA cache_size = 1; BEGIN; DELETE FROM jobperf_chunks; DELETE FROM jobperf_jobs"
    half_delete = f"import os, sqlite3; c = sqlite3.connect('{alices.path}'); c.executescript('{script}'); os._exit(0)"
    execute(["/usr/bin/python3", "-c", half_delete], check=True)
    assert alices.path.read_bytes() != whole
    alices.hand_over()
    before = alices.state()
    assert alices.answers(0, ["export 8", "recordings"]) == expected
    assert alices.state() == before


def test_a_reader_follows_a_recording_that_its_owner_folds(alices, public):
    alices.hand_over()
    record = [alices.program, *alices.command("run", "-record", "-w", "--json", "-rate=50ms")[1:]]
    options = {"env": alices.environment, "text": True, "pipesize": MIB}  # a full pipe would stop the samples
    load = shutil.copy(LOAD, public)
    with subprocess.Popen([*record, load, "sleep=600"], user=ALICE, stderr=subprocess.PIPE, **options) as recorder:
        job = json.loads(recorder.stderr.readline())["job"]["id"]
        alices.await_running(job)
        watch = alices.command("-load", "-w", "--json", "-rate=50ms", job)
        with subprocess.Popen(watch, stdout=subprocess.PIPE, **options) as reader:
            assert json.loads(reader.stdout.readline())["job"]["state"] == "RUNNING"
            alices.answers(ALICE, ["recordings"])
            recorder.send_signal(signal.SIGTERM)
            recorder.communicate()
            last = json.loads(reader.stdout.readlines()[-1])
    [owners] = map(json.loads, alices.answers(ALICE, [f"-load --json {job}"]))
    assert (last["job"]["state"], last["recording"]) == ("CANCELLED", owners["recording"])
    assert {path.stat().st_uid for path in alices.files()} == {ALICE}


def test_journals_that_cannot_be_read_are_named(alices):
    shutil.copy(ROOT / "tests/data/format-1/jobstats.db", alices.path)
    alices.invent(7, 1, 10)
    alices.hand_over(0o755, 0o644)
    alices.journal_folder.chmod(0o700)
    result = alices.attempt_as(BOB, "recordings", "--json")
    assert (len(json.loads(result.stdout)), "newest recordings may be missing" in result.stderr) == (1, True)


@pytest.mark.parametrize("has", ["nothing", "a journal", "a database"])
@pytest.mark.parametrize("user", [0, BOB], ids=["root", "bob, who may write"])
def test_only_the_owner_records_and_deletes(alices, user, has):
    if has != "nothing":
        alices.invent(7, 1, 10)
    if has == "a database":
        alices.listed()
        alices.journal_folder.rmdir()
    alices.hand_over(0o777, 0o666)
    before = [(path, content) for path, _, content in alices.state()]
    recorded = alices.record_as(user)
    assert (recorded.returncode, recorded.stderr.count("\n")) == (3, 1)
    assert "Nothing is recorded" in recorded.stderr
    assert "belongs to" in recorded.stderr
    for arguments in [("delete", 7), ("prune", "--older-than=0s")] if has != "nothing" else []:
        assert_fails_clearly(alices.attempt_as(user, "recordings", *arguments), 1, "another user's", "belongs to")
    assert [(path, content) for path, _, content in alices.state()] == before
    assert alices.record_as(ALICE).stderr == ""


@pytest.mark.parametrize(("user", "mode"), [(BOB, 0o1777), (BOB, 0o777), (0, 0o755)])
def test_ones_own_database_may_be_in_anothers_folder(alices, user, mode):
    alices.hand_over(mode)
    alices.path = alices.home / "jobstats.db"
    assert [alices.record_as(user).stderr for _ in range(2)] == ["", ""]
    assert alices.answers(user, ["recordings prune --older-than=0s"]) == ["Deleted 2 recordings.\n"]
