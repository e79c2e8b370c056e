"""Tells jobperfd of a job's start and end on a node. It accepts the job whatever happens.

qmgr -c "create hook jobperfd event='execjob_begin,execjob_end,execjob_abort', order=200, fail_action=none"
qmgr -c "import hook jobperfd application/x-python default /usr/share/jobperf/pbs/jobperfd_hook.py"

The order puts it after the cgroup hook, which assigns the GPUs.
"""

import os
import pwd
import re
import subprocess
from typing import Any

import pbs

JOBPERFD = "/usr/sbin/jobperfd"


def amounts_on_this_node(job: Any) -> "dict[str, str]":
    """Vnodes of one host are named HOST or HOST[N]."""
    here = pbs.get_local_nodename().split(".")[0]
    totals = {"ncpus": 0, "ngpus": 0, "mem": 0}
    for chunk in job.exec_vnode.chunks:
        if chunk.vnode_name.split("[")[0].split(".")[0] != here:
            continue
        for name in set(totals) & set(chunk.chunk_resources.keys()):
            amount = chunk.chunk_resources[name]
            totals[name] += pbs.size_to_kbytes(amount) if name == "mem" else int(amount)
    if "ngpus" not in str(job.exec_vnode):  # the scheduler has not been told to place them
        hosts = {chunk.vnode_name.split("[")[0] for chunk in job.exec_vnode.chunks}
        asked = re.findall(r"(?:^|\+)(\d+)[^+]*:ngpus=(\d+)", str(job.schedselect))
        totals["ngpus"] = sum(int(copies) * int(gpus) for copies, gpus in asked) // len(hosts)
    return {
        "JOBPERF_CORES": str(totals["ncpus"] or ""),
        "JOBPERF_GPUS": str(totals["ngpus"]),
        "JOBPERF_MEMORY": f"{totals['mem']}kb",
    }


def assigned_gpus(job_id: str) -> str:
    """From the file that the cgroup hook leaves."""
    settings = pbs.get_pbs_conf()
    path = os.path.join(settings.get("PBS_MOM_HOME") or settings["PBS_HOME"], "aux", f"{job_id}.env")
    if not os.path.exists(path):
        return ""
    with open(path) as lines:
        variables = dict(line.strip().split("=", 1) for line in lines if "=" in line)
    return variables.get("CUDA_VISIBLE_DEVICES", "").replace("\\", "")


def tell_jobperfd(event: Any) -> None:
    job = event.job
    variables = {"PBS_JOBID": job.id}
    begins = event.type == pbs.EXECJOB_BEGIN
    if begins:
        variables.update(
            amounts_on_this_node(job),
            JOBPERF_USER=str(job.euser),
            JOBPERF_UID=str(pwd.getpwnam(str(job.euser)).pw_uid),
            PBS_QUEUE=str(job.queue or ""),
            PBS_ACCOUNT=str(job.Account_Name or ""),
            CUDA_VISIBLE_DEVICES=assigned_gpus(job.id),
        )
    command = [JOBPERFD, "prolog" if begins else "epilog"]
    said = subprocess.run(command, env=variables, stderr=subprocess.PIPE, timeout=5, check=False).stderr
    if said:
        pbs.logmsg(pbs.LOG_WARNING, said.decode(errors="replace").strip())


try:
    tell_jobperfd(pbs.event())
except Exception as error:  # an exception would reject the job
    pbs.logmsg(pbs.LOG_WARNING, f"jobperfd's hook: {error!r}")
pbs.event().accept()
