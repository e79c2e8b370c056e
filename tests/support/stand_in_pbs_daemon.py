"""Stands in for PBS's server on the host "login", and for its MoM on the others. It runs as root.

It does what OpenPBS was seen to do: each task has a session of its own, a task's streams lead to the job's
output, and at the job's end its sessions, and its cgroup's processes, are killed without warning. Only
after the SIGTERM of qdel does it wait for them a while.
"""

import contextlib
import json
import os
import pwd
import shutil
import signal
import socket
import socketserver
import struct
import subprocess
import sys
import threading
import time
from pathlib import Path

FOLDER = Path(__file__).parent
HOST = socket.gethostname()
KILL_DELAY_SECONDS = 10
CONTROLLERS = ("memory", "cpuacct") if sys.argv[1] == "pbs-cgroup" else ()


def call(host, action, **arguments):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(FOLDER / f"{host}.socket"))
        connection.sendall(json.dumps([action, arguments]).encode() + b"\n")
        return json.load(connection.makefile())


def cgroups(job_id):
    return [Path("/sys/fs/cgroup", controller, "pbs_jobs.service/jobid", job_id) for controller in CONTROLLERS]


class Mom:
    def __init__(self):
        self.jobs = {}

    def join(self, job, **_):
        self.jobs[job["id"]] = {**job, "sessions": set(), "cput": 0, "mem": 0, "tasks": 0}
        Path("/run", job["id"]).write_text("".join(f"{host}\n" for host in job["hosts"]))
        for folder in cgroups(job["id"]):
            folder.mkdir(parents=True)
        for folder in cgroups(job["id"])[:1]:
            (folder / "memory.limit_in_bytes").write_text(f"{job['megabytes']}M")

    def spawn(self, job_id, command, **_):
        job = self.jobs[job_id]
        account = pwd.getpwnam(job["user"])
        number = job["hosts"].index(HOST)
        job["tasks"] += 1
        environment = {
            **job["variables"],
            "HOME": account.pw_dir,
            "PATH": "/bin:/usr/bin",
            "SHELL": account.pw_shell,
            "PBS_JOBID": job_id,
            "PBS_JOBNAME": job["name"],
            "PBS_JOBCOOKIE": job["cookie"],
            "PBS_ENVIRONMENT": "PBS_BATCH",
            "PBS_NODEFILE": f"/run/{job_id}",
            "PBS_NODENUM": str(number),
            "PBS_TASKNUM": f"{number * 0x20000000 + job['tasks']:X}",
        }

        def enter():
            for folder in cgroups(job_id):
                (folder / "cgroup.procs").write_text("0")
            os.setgid(account.pw_gid)
            os.setuid(account.pw_uid)

        with open(job["output"], "a") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            task = subprocess.Popen(
                command, env=environment, cwd=account.pw_dir, start_new_session=True, preexec_fn=enter, **streams
            )
        job["sessions"].add(task.pid)
        _, status, usage = os.wait4(task.pid, 0)
        job["cput"] += usage.ru_utime + usage.ru_stime
        job["mem"] = max(job["mem"], usage.ru_maxrss)
        code = os.waitstatus_to_exitcode(status)
        return code if code >= 0 else 256 - code

    def run_script(self, job_id, **_):
        job = self.jobs[job_id]
        if "command" in job:
            return self.spawn(job_id, job["command"])
        path = Path("/run", f"{job_id}.SC")
        path.write_text(job["script"], errors="surrogateescape")
        path.chmod(0o700)
        shutil.chown(path, job["user"])
        # MoM writes the script's path to a login shell's input, so no command line but the script's own holds it.
        status = self.spawn(job_id, ["/bin/bash", "-c", f"exec -a -bash /bin/bash <<<{path}"])
        path.unlink()
        deadline = time.monotonic() + KILL_DELAY_SECONDS
        while job.get("is_terminated") and self.members(job_id) and time.monotonic() < deadline:
            time.sleep(0.1)
        return status

    def attach(self, job_id, pid, user):
        if job_id not in self.jobs:
            return "no matching job found (17006)"
        if user != self.jobs[job_id]["user"]:
            return "user not permitted to attach (17009)"
        self.jobs[job_id]["sessions"].add(os.getsid(pid))
        for folder in cgroups(job_id):
            (folder / "cgroup.procs").write_text(str(pid))
        return ""

    def members(self, job_id):
        found = {int(pid) for folder in cgroups(job_id) for pid in (folder / "cgroup.procs").read_text().split()}
        for pid in [int(name) for name in os.listdir("/proc") if name.isdigit()]:
            with contextlib.suppress(ProcessLookupError):
                if os.getsid(pid) in self.jobs[job_id]["sessions"]:
                    found.add(pid)
        return found

    def kill(self, job_id, number, **_):
        self.jobs[job_id]["is_terminated"] = True
        for pid in sorted(self.members(job_id)):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def leave(self, job_id, **_):
        self.kill(job_id, signal.SIGKILL)
        while any((folder / "cgroup.procs").read_text() for folder in cgroups(job_id)):
            self.kill(job_id, signal.SIGKILL)
        for folder in cgroups(job_id):
            folder.rmdir()
        Path("/run", job_id).unlink()
        job = self.jobs.pop(job_id)
        return job["cput"], job["mem"]


class Server:
    def __init__(self):
        self.jobs = {}
        self.history = True

    def submit(self, job, user, **_):
        number = len(self.jobs) + 1
        output = Path(job["folder"], f"{job['name']}.o{number}")
        output.touch()
        job.update(id=f"{number}.login", user=user, output=str(output), cookie=os.urandom(16).hex())
        job.update(state="Q", ctime=time.time(), run_count=0)
        self.jobs[job["id"]] = job
        threading.Thread(target=self.run, args=[job]).start()
        return job["id"]

    def run(self, job):
        for host in job["hosts"]:
            call(host, "join", job=job)
        job.update(state="R", stime=time.time(), run_count=job["run_count"] + 1, ending="")
        status = call(job["hosts"][0], "run_script", job_id=job["id"])
        job.update(state="E", walltime=time.time() - job["stime"])
        usage = [call(host, "leave", job_id=job["id"]) for host in job["hosts"]]
        if job["ending"] == "rerun":
            return self.run(job)
        cput, mem = map(sum, zip(*usage, strict=True))
        return job.update(state="F", status=status, cput=cput, mem=mem, obittime=time.time())

    def end(self, job_id, ending, **_):
        job = self.jobs[job_id]
        job["ending"] = ending
        call(job["hosts"][0], "kill", job_id=job_id, number=signal.SIGTERM)

    def set_history(self, enabled, **_):
        self.history = enabled

    def status(self, **_):
        return {"history": self.history, "jobs": self.jobs}


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        pid, uid, _ = struct.unpack("3i", self.request.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        action, arguments = json.loads(self.rfile.readline())
        answer = getattr(DAEMON, action)(**arguments, pid=pid, user=pwd.getpwuid(uid).pw_name)
        with contextlib.suppress(BrokenPipeError):
            self.wfile.write(json.dumps(answer).encode())


DAEMON = Server() if HOST == "login" else Mom()
Path("/proc/self/comm").write_text("pbs_mom")
os.umask(0)
with socketserver.ThreadingUnixStreamServer(str(FOLDER / f"{HOST}.socket"), Handler) as listener:
    listener.serve_forever()
