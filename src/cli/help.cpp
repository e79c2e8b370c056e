#include "cli/arguments.hpp"

namespace jobperf::cli {

std::string help_text() {
  return R"(jobperf shows what a job asked for and what it really uses.

Usage:
  jobperf [FLAGS] [JOB]         The report. Without JOB: the job it runs in, else
                                your only running job, else a list of your jobs
  jobperf run [FLAGS] -- CMD    Run and measure a command, with or without a
                                scheduler; the report goes to stderr
  jobperf top [JOB]             A full-screen live view, down to the processes
  jobperf attach [JOB] [--node NAME] [-- CMD]
                                A shell or command inside the running job
  jobperf list [JOB...]         Many jobs, a row each, with what they wasted
  jobperf advise JOB...         What to request next time; --script FILE shows
                                the change to a batch script, --write makes it
  jobperf seff JOB              seff's lines, with jobperf's figures
  jobperf doctor [JOB]          What can be measured here, and why not the rest
  jobperf export JOB            A recording: --format csv, json or html
  jobperf url JOB               The link to that job's page, with its secret
  jobperf recordings            List recordings; or 'recordings delete JOB...',
                                or 'recordings prune --older-than 90d'
  jobperf completion bash|zsh   A script that completes commands and job ids

JOB is an id as the scheduler prints it: 123, 123_4, 123+1 or 123[4].server.

Flags take one dash or two, before or after JOB:
  -w                Watch until the job ends, then give a final report
  -rate TIME        Time between samples: 500ms, 10s, 1m30s (default 2s)
  -record           Keep the samples, for -load and export
  -load             Report from the recording, without sampling
  -record-db FILE   Where recordings are (default ~/.local/share/jobstats.db)
  --started DATE    Choose among recordings with one id: 2026-03-01
  -http             Serve a web page with plots, for you only
  -http-port PORT   Its port (default: any free one)
  -http-disable-auth  Let anyone read the page
  --json            JSON instead of text; with -w, one report a line
  --steps           List the job's steps
  --processes       List its processes
  --all             List every node and task of a large job
  --output FILE     Write the report to FILE
  --cluster NAME    Look for the job on another cluster
  -engine NAME      The scheduler: slurm, pbs or auto (default)
  --timeout TIME    How long to wait for the scheduler (default 20s)
  -debug            Show the commands that jobperf runs
  -version, -help

For list:
  --since WHEN      7d (default), today, 2026-03-01
  --user, --account, --partition, --state, --name
                    Each a list with commas; --user all; --name 'mesh*'
  --sort KEY        waste, memory-waste, gpu-waste, core-hours, walltime, time,
                    cpu, memory, gpu, start, id or name
  --group-by KEY    Totals by user, account, partition, name or state
  --csv             For a spreadsheet

In a batch script:  jobperf -record -w -rate 10s &
)";
}

std::string version_text() {
  return "jobperf " JOBPERF_VERSION "\n";
}

}  // namespace jobperf::cli
