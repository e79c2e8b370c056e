# What cpack makes: `-G DEB` a package for each program, and `-G TGZ` one archive. scripts/package runs both.
set(CPACK_PACKAGE_CONTACT "The jobperf contributors" CACHE STRING "The packages' maintainer, as NAME <ADDRESS>")
set(CPACK_PACKAGE_FILE_NAME jobperf-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/PackageOptions.cmake)
set(CPACK_STRIP_FILES ON)
set(CPACK_ARCHIVE_UID 0) # not the builder's number, which is someone else's where root unpacks it
set(CPACK_ARCHIVE_GID 0)
set(CPACK_VERBATIM_VARIABLES ON)

get_cmake_property(CPACK_COMPONENTS_ALL COMPONENTS)
list(REMOVE_ITEM CPACK_COMPONENTS_ALL module) # /usr/bin needs none
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "")
set(CPACK_DEBIAN_JOBPERF_PACKAGE_NAME jobperf)
set(CPACK_DEBIAN_JOBPERF_DESCRIPTION "monitor of Slurm and PBS jobs
jobperf shows what a job really uses, on every node and GPU, while it runs or
afterwards, and what to request next time. It needs no service.")
set(CPACK_DEBIAN_JOBPERFD_PACKAGE_NAME jobperfd)
set(CPACK_DEBIAN_JOBPERFD_PACKAGE_RECOMMENDS jobperf)
set(CPACK_DEBIAN_JOBPERFD_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/debian/postinst
                                                ${CMAKE_CURRENT_LIST_DIR}/debian/prerm)
set(CPACK_DEBIAN_JOBPERFD_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_JOBPERFD_DESCRIPTION "statistics of all of a cluster's jobs, for Prometheus
The optional service of jobperf, with the hooks for Slurm and PBS and the files
for Prometheus and Grafana. Installing it does not start it.")
include(CPack)
