"""PBS's commands for stand_in_pbs_daemon.py, with the words and exit statuses of OpenPBS's own."""

import getopt
import json
import os
import re
import socket
import sys
import time

HOSTS = ("n1", "n2")


def call(host, action, **arguments):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(f"{os.path.dirname(__file__)}/{host}.socket")
        connection.sendall(json.dumps([action, arguments]).encode() + b"\n")
        return json.load(connection.makefile())


def fail(status, message):
    print(message, file=sys.stderr)
    sys.exit(status)


def qsub(*arguments):
    """Only `-l select=N:ncpus=N:mem=Nmb[:ngpus=N]`, -N and -v count. Directives are not read."""
    options, operands = getopt.getopt(arguments, "j:l:N:v:")
    line = " ".join(value for name, value in options if name == "-l")
    chunks, cores, megabytes, gpus = re.search(r"select=(\d):ncpus=(\d):mem=(\d+)mb(?::ngpus=(\d))?", line).groups("0")
    variables = dict(pair.split("=", 1) for name, given in options if name == "-v" for pair in given.split(","))
    job = {"name": "STDIN", "hosts": HOSTS[: int(chunks)], "folder": os.getcwd()}
    if "--" in arguments:
        job["command"] = operands
    else:
        with open(operands[0] if operands else 0, errors="surrogateescape") as file:
            job["script"] = re.sub(r"(#PBS.*)\\\n", r"\1", file.read())
        job["name"] = os.path.basename(operands[0]) if operands else "STDIN"
    job["name"] = dict(options).get("-N", job["name"])
    job.update(cores=int(cores), megabytes=int(megabytes), gpus=int(gpus), variables=variables)
    print(call("login", "submit", job=job))


def attributes(job):
    def clock(seconds):
        return time.strftime("%H:%M:%S", time.gmtime(seconds))

    count = len(job["hosts"])
    amounts = f"ncpus={job['cores']}:mem={job['megabytes'] * 1024}kb:ngpus={job['gpus']}"
    yield from {"Job_Name": job["name"], "Job_Owner": f"{job['user']}@login", "job_state": job["state"]}.items()
    yield from {"queue": "workq", "ctime": time.ctime(job["ctime"]), "run_count": job["run_count"]}.items()
    yield "Variable_List", ",".join(f"{name}={value}" for name, value in job["variables"].items())
    yield from {"Resource_List.ncpus": job["cores"] * count, "Resource_List.ngpus": job["gpus"] * count}.items()
    yield from {"Resource_List.mem": f"{job['megabytes'] * count}mb", "Resource_List.nodect": count}.items()
    if job["state"] == "Q":
        return
    yield "exec_host", "+".join(f"{host}/0" for host in job["hosts"])
    yield "exec_vnode", "+".join(f"({host}:{amounts})" for host in job["hosts"])
    yield "stime", time.ctime(job["stime"])
    if job["state"] == "F":
        yield from {"resources_used.cput": clock(job["cput"]), "resources_used.mem": f"{job['mem']}kb"}.items()
        yield from {"resources_used.walltime": clock(job["walltime"]), "obittime": time.ctime(job["obittime"])}.items()
        yield from {
            "Exit_status": job["status"],
            "substate": 91 if job["ending"] else 93 if job["status"] else 92,
        }.items()


def qstat(*arguments):
    if "--version" in arguments:
        return print("pbs_version = 23.06.06")
    server = call("login", "status")
    if "-B" in arguments:
        return print(f"Server: login\n    job_history_enable = {server['history']}\n    pbs_version = 23.06.06")
    for word in [word for word in arguments if word[0] != "-"]:
        name = word.removesuffix(".login") + ".login"
        job = server["jobs"].get(name)
        if "-x" in arguments and not server["history"]:
            fail(0, f"qstat: PBS is not configured to maintain job history {name}")
        if not job or (job["state"] == "F" and not server["history"]):
            fail(153, f"qstat: Unknown Job Id {name}")
        if job["state"] == "F" and "-x" not in arguments:
            fail(35, f"qstat: {name} Job has finished, use -x or -H to obtain historical job information")
        print(f"Job Id: {name}", *(f"    {key} = {value}" for key, value in attributes(job)), "", sep="\n")
    return None


def qselect(*arguments):
    for name, job in call("login", "status")["jobs"].items():
        if ("-u" not in arguments or job["user"] in arguments) and (job["state"] != "F" or "-x" in arguments):
            print(name)


def qdel(job_id):
    call("login", "end", job_id=job_id, ending="deleted")


def qrerun(job_id):
    call("login", "end", job_id=job_id, ending="rerun")


def qmgr(_, setting):
    call("login", "set_history", enabled=setting.endswith("true"))


def pbs_attach(*arguments):
    if arguments[0] == "-s":
        if os.fork():
            sys.exit(max(os.waitstatus_to_exitcode(os.wait()[1]), -2) % 256)
        os.setsid()
    _, job_id, *command = arguments[arguments.index("-j") :]
    if problem := call(socket.gethostname(), "attach", job_id=job_id):
        fail(1, f"pbs_attach: tm_attach: {problem}")
    os.execvp(command[0], command)


def pbs_tmrsh(host, *command):
    if "PBS_ENVIRONMENT" not in os.environ:
        fail(255, "pbs_tmrsh: not executing under PBS")
    sys.exit(call(host, "spawn", job_id=os.environ["PBS_JOBID"], command=command) % 256)


globals()[sys.argv[1]](*sys.argv[2:])
