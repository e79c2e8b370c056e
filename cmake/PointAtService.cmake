# Runs during an installation. The unit and the schedulers' hooks name /usr/sbin/jobperfd; this makes the installed
# copies name the one that is installed with them.
cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX NORMALIZE OUTPUT_VARIABLE prefix)
cmake_path(ABSOLUTE_PATH sbin BASE_DIRECTORY "${prefix}")
foreach(file IN LISTS CMAKE_INSTALL_MANIFEST_FILES)
  if(file MATCHES "/(lib/systemd/system|jobperf/slurm|jobperf/pbs)/[^/]+$" AND NOT sbin STREQUAL "/usr/sbin")
    file(READ "$ENV{DESTDIR}${file}" text)
    # Not one that was rewritten before, such as /opt/usr/sbin/jobperfd.
    string(REGEX REPLACE "([\n \"'=-])/usr/sbin/jobperfd" "\\1${sbin}/jobperfd" text "${text}")
    file(WRITE "$ENV{DESTDIR}${file}" "${text}")
  endif()
endforeach()
