"""A pool of processes with a fault to choose: pool.py MODE WORKERS. It runs until it is killed."""

import multiprocessing
import os
import signal
import sqlite3
import sys

WORKERS = int(sys.argv[2])
LOCKS = (multiprocessing.Lock(), multiprocessing.Lock())
EVERYONE = multiprocessing.Barrier(WORKERS)


def busy(task: int) -> None:
    sum(number * number % 7 for number in range(2_000_000))


def straggler(task: int) -> None:
    while task == 0:
        busy(task)


def deadlock(task: int) -> None:
    with LOCKS[task % 2]:
        EVERYONE.wait()
        LOCKS[1 - task % 2].acquire()


def lost_worker(task: int) -> None:
    """The pool replaces the worker, and waits for its result for ever."""
    if task == 0:
        os.kill(os.getpid(), signal.SIGKILL)


def commits(task: int) -> None:
    database = sqlite3.connect(f"results-{task}.db", isolation_level=None)
    database.execute("CREATE TABLE results (value)")
    while True:
        database.execute("INSERT INTO results VALUES (1)")


def meet(task: int) -> None:
    EVERYONE.wait()


if __name__ == "__main__":
    work = {mode.__name__: mode for mode in (busy, straggler, deadlock, lost_worker, commits)}[sys.argv[1]]
    with multiprocessing.get_context("fork").Pool(WORKERS) as pool:
        pool.map(meet, range(WORKERS), chunksize=1)
        print("ready", flush=True)
        pool.map(work, range(20_000 if work is busy else WORKERS), chunksize=1)
