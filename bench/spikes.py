"""Seeded spikes of memory, at random moments and after random I/O, in jobs recorded every 10 s. It needs root."""

import argparse
import json
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from harness import MIB, Verdicts, run_benchmark
from lab import Lab

RECORD = "jobperf -record -w -rate 10s >$SLURM_JOB_ID.log & until [ -s $SLURM_JOB_ID.log ]; do sleep 0.1; done"
LIMIT_MIB = 700
SIDE_BY_SIDE = 8
KINDS_OF_IO = (
    "true",
    "load write={mib} | load read",
    "load write={mib} >$data",
    "load write={mib} >$data; load read <$data",
    "load write={mib} >$data; rm $data",
    "{{ load write={mib} >$data & }}",
)


@dataclass
class Spike:
    mib: int
    seconds: float
    script: str


def invent_spike(seed: int) -> Spike:
    dice = random.Random(seed)
    mib, seconds = dice.randint(100, 600), 0.2 * 25 ** dice.random()  # As many are under a second as over.
    io = dice.choice(KINDS_OF_IO).format(mib=dice.randint(20, dice.choice((100, 300, 900))))
    spike = f"load {dice.choice(('memory', 'huge'))}={mib} sleep={seconds:.2f}"
    before, between, after = (f"sleep {dice.uniform(0, most):.2f}" for most in (2, 1, 1))
    return Spike(mib, seconds, f"data=data-$SLURM_JOB_ID; {before}; {io}; {between}; {spike}; {after}; rm -f $data")


def measure(lab: Lab, spike: Spike) -> tuple[float, float]:
    """The estimate and the upper bound, in MiB."""
    job = lab.submit(f"{RECORD}; {spike.script}", f"--mem={LIMIT_MIB}M")
    lab.run(f'while [ "$(squeue -h -j {job})" ]; do sleep 2; done')
    # The lab has no accounting, so Slurm's polls cannot help.
    used = json.loads(lab.run(f"jobperf --json {job}"))["used"]
    return (used["memory_peak_bytes"] or 0) / MIB, (used["memory_peak_upper_bytes"] or float("inf")) / MIB


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200)
    spikes = [invent_spike(seed) for seed in range(parser.parse_args().count)]
    above = long_holds = missed_holds = missed_brief = loose = 0
    with Lab("bare") as lab, ThreadPoolExecutor(SIDE_BY_SIDE) as pool:
        for spike, (estimate, upper) in zip(spikes, pool.map(lambda one: measure(lab, one), spikes), strict=True):
            is_missed = abs(estimate - spike.mib) > spike.mib / 10
            is_loose = upper > 1.25 * spike.mib + 32
            above += spike.mib > upper
            loose += is_loose
            long_holds += spike.seconds >= 1
            missed_holds += is_missed and spike.seconds >= 1
            missed_brief += is_missed and spike.seconds < 1
            if is_missed or is_loose or spike.mib > upper:
                print(f"{estimate:.0f} MiB, at most {upper:.0f}: {spike.script}")

    verdicts = Verdicts()
    verdicts.add(f"% of {long_holds} holds of 1 s or more that are 10 % off", 100 * missed_holds / long_holds, 5)
    print(f"Of {len(spikes) - long_holds} shorter ones, {missed_brief} are 10 % off.")
    print(f"Of {len(spikes)} spikes, {above} are above the upper bound (target 0).")
    print(f"For {loose}, the bound is over 1.25 times the spike + 32 MiB.")
    return 0 if verdicts.all_hold and above == 0 else 1


if __name__ == "__main__":
    run_benchmark(main)
