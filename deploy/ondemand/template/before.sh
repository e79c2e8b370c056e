# shellcheck shell=bash
# OnDemand reads this before it starts script.sh, and defines find_port.
port=$(find_port)
export port
# jobperf writes its secret only into a file that nobody else can read.
: >link.txt && chmod 600 link.txt
