-- For Lmod. Installed as PREFIX/share/modulefiles/jobperf/VERSION.lua, from where it finds PREFIX, so that the
-- installation can be moved, and the file linked into a site's own tree.
local file = capture("readlink -f '" .. myFileName():gsub("'", "'\\''") .. "'")
local prefix = file:match("^(.*)/share/modulefiles/jobperf/[^/]+$")
if not prefix then
  LmodError(myFileName() .. " must stay in jobperf's share/modulefiles: link to it, rather than copy it.")
end

whatis("Name: jobperf")
whatis("Version: " .. myModuleVersion())
whatis("Description: Shows what a Slurm or PBS job really uses, and what to request next time")
help([[
jobperf JOB           what a job uses, or has used
jobperf top JOB       the same, full screen
jobperf advise JOB    what to request next time
man jobperf           all the rest
]])

prepend_path("PATH", pathJoin(prefix, "bin"))
prepend_path("MANPATH", pathJoin(prefix, "share/man"))
