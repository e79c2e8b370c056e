#!/usr/bin/env bash
# If jobperf is not in the PATH of a job, load its module here.
exec jobperf list -http -http-port "${port:?}" >link.txt
