"""Deleting recordings where there is not a byte to spare."""

import contextlib
import errno
import itertools
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support.product import ROOT, assert_fails_clearly, execute
from support.recordings import Recordings


class SmallDisk(Recordings):
    """A file system in a mount namespace, which also has a /var/tmp of its own."""

    def __init__(self, folder, holder):
        super().__init__(folder)
        self.enter = [shutil.which("nsenter"), f"--target={holder}", "--mount"]
        self.seen_from_outside = Path(f"/proc/{holder}/root{folder}")
        self.var_tmp = Path(f"/proc/{holder}/root/var/tmp")

    def command(self, *arguments):
        return [*self.enter, *super().command(*arguments)]

    def fill_with(self, recordings):
        for path in self.seen_from_outside.glob("[jf]*"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        shutil.copytree(recordings.path.parent, self.seen_from_outside, dirs_exist_ok=True)
        self.fill()

    def fill(self):
        with (self.seen_from_outside / "filler").open("ab", buffering=0) as filler:
            for size in (65536, 1024):
                with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
                    any(filler.write(bytes(size)) is None for _ in itertools.count())
                os.fsync(filler.fileno())

    def used_bytes(self):
        return sum(path.lstat().st_blocks * 512 for path in self.seen_from_outside.rglob("*"))

    def names(self):
        return {path.name for path in [*self.seen_from_outside.glob("j*"), *self.var_tmp.iterdir()]}

    def samples(self, job):
        return self.attempt("export", job).stdout


@contextlib.contextmanager
def small_disk(tmp_path, kind):
    """Unlike tmpfs, ext4 needs a block for a folder, and so has none for the usual lock."""
    folder, image = tmp_path / "disk", tmp_path / "image"
    folder.mkdir()
    mount = {
        "tmpfs": f"mount -t tmpfs -o size=1m none {folder}",
        "ext4": f"mkfs.ext4 -q -m 0 -b 4096 -O ^has_journal {image} 2M >&2 && mount -o loop {image} {folder}",
    }[kind]
    script = f"PATH=$PATH:/usr/sbin; {mount} && mount -t tmpfs none /var/tmp && echo && read -r _"
    with subprocess.Popen(
        ["unshare", "-m", "sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        if not holder.stdout.readline():
            pytest.skip(f"no {kind} can be mounted here")
        yield SmallDisk(folder, holder.pid)


@pytest.mark.parametrize("kind", ["tmpfs", "ext4"])
@pytest.mark.parametrize("folded", ["", "7", "8", "7 8"], ids="folded: {}".format)
@pytest.mark.parametrize("command", ["delete 7", "prune --older-than=1d"])
def test_it_works_and_frees_space(recordings, tmp_path, kind, folded, command):
    recordings.invent(7, 1, 2000)
    recordings.invent(8, 1, 300)
    for job in folded.split():
        recordings.load(job)
    with small_disk(tmp_path, kind) as disk:
        disk.fill_with(recordings)
        before = disk.used_bytes()
        is_kept = command == "delete 7"
        assert disk.text("recordings", *command.split()) == f"Deleted {'1 recording' if is_kept else '2 recordings'}.\n"
        assert disk.used_bytes() < before - 50_000
        assert disk.names() <= {"jobstats.db", "jobstats.db.journals"}
        assert (disk.samples(7), disk.samples(8)) == ("", recordings.text("export", 8) if is_kept else "")


def deletion_killed_at(disk, change):
    killer = {"LD_PRELOAD": str(ROOT / "build/dev/libkilled-midway.so"), "KILLED_AT": str(change)}
    result = execute(disk.command("recordings", "delete", 7), env=disk.environment | killer)
    assert result.returncode in (0, -signal.SIGKILL)
    return result.returncode != 0


@pytest.fixture
def two_folded(recordings):
    """The job to keep comes last in the file, so that its pages must move."""
    for job in (7, 8):
        recordings.invent(job, 1, 300)
        recordings.load(job)
    return recordings


def test_nothing_else_is_lost_wherever_it_is_killed(two_folded, tmp_path):
    expected = {job: two_folded.text("export", job) for job in (7, 8)}
    was_half_written = False
    with small_disk(tmp_path, "ext4") as disk:
        for change in itertools.count(1):
            disk.fill_with(two_folded)
            if not deletion_killed_at(disk, change):
                break
            was_half_written |= (disk.seen_from_outside / "jobstats.db-journal").is_symlink()
            assert disk.samples(8) == expected[8]
            assert disk.samples(7) in ("", expected[7])
            shutil.copy(disk.seen_from_outside / "jobstats.db", tmp_path)
            assert Recordings(tmp_path).sql("PRAGMA integrity_check") == [("ok",)]
    assert was_half_written


def test_another_host_does_not_read_what_only_this_one_can_undo(two_folded, tmp_path):
    with small_disk(tmp_path, "tmpfs") as disk:
        link = disk.seen_from_outside / "jobstats.db-journal"
        for change in itertools.count(1):
            disk.fill_with(two_folded)
            assert deletion_killed_at(disk, change)
            if link.is_symlink():
                break
        spare = disk.var_tmp / link.readlink().name
        hidden = spare.rename(spare.with_suffix(".hidden"))
        assert_fails_clearly(disk.attempt("-load", 8), 1, "half written", spare.name)
        hidden.rename(spare)
        assert [job["job_id"] for job in disk.listed()] == ["7", "8"]
        assert not spare.exists()
