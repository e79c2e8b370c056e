# shellcheck shell=bash
# What all test clusters share.

lab_path=$LAB_DIR/bin:${LAB_SLURM:-/usr}/sbin:${LAB_SLURM:-/usr}/bin:/usr/sbin:/usr/bin:/sbin:/bin
PATH=$lab_path

fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}

usage() {
  sed -n '2,/^set /s/^# \?//p' "$0" >&2
  exit 2
}

need_root() { ((EUID == 0)) || fail "it needs root"; }

need_programs() {
  local program
  for program; do command -v "$program" >/dev/null || fail "$program is not installed; scripts/setup test installs it"; done
}

wait_for() { # SECONDS CMD...
  local deadline=$((SECONDS + $1))
  shift
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || fail "gave up waiting for: $*"$'\n'"$(tail -n 15 "$LAB_DIR"/log/*)"
    sleep 0.1
  done
}

user_lines() { # passwd HOMES | group
  local user uid=61000
  for user in alice bob; do
    uid=$((uid + 1))
    if [[ $1 == group ]]; then echo "$user:x:$uid:"; else echo "$user:x:$uid:$uid::$2/$user:/bin/bash"; fi
  done
}

make_homes() { # FOLDER
  install -d -o 61001 -g 61001 "$1/alice"
  install -d -o 61002 -g 61002 "$1/bob"
}

# Nodes claim more than the machine has, so tests assert on CPU seconds and bytes, never on speed.
# KillOnBadExit and WaitTime are what some sites set, and would let one sampler's end take the others with it.
common_conf() {
  cat <<CONF
SlurmUser=root
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,requeue_delay=1,bf_interval=1,sched_interval=1
MailProg=/bin/true
MpiDefault=none
ReturnToService=2
KillOnBadExit=1
WaitTime=30
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=256
PartitionName=work Nodes=ALL Default=YES MaxTime=INFINITE State=UP
CONF
}
