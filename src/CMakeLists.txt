add_layer(model LIBRARIES static_fmt)
add_layer(os LIBRARIES Threads::Threads)
add_layer(config USES model os LIBRARIES tomlplusplus_headers)
add_layer(http USES os LIBRARIES Boost::headers Threads::Threads ZLIB::ZLIB)
add_layer(probe USES model os LIBRARIES Threads::Threads ${CMAKE_DL_LIBS})
add_layer(stacks USES model os LIBRARIES static_unwind)
add_layer(scheduler USES model os LIBRARIES static_fmt nlohmann_json::nlohmann_json ZLIB::ZLIB)
add_layer(collect USES probe scheduler LIBRARIES Boost::headers static_fmt Threads::Threads ZLIB::ZLIB)
add_layer(analysis USES model LIBRARIES static_fmt)
add_layer(store USES model os LIBRARIES static_fmt nlohmann_json::nlohmann_json SQLite::SQLite3
                                          zstd::libzstd_static Threads::Threads ZLIB::ZLIB ${CMAKE_DL_LIBS})
add_layer(sources USES store LIBRARIES static_fmt nlohmann_json::nlohmann_json Threads::Threads)
add_layer(session USES analysis collect sources LIBRARIES static_fmt Threads::Threads)
add_layer(view USES analysis LIBRARIES static_fmt nlohmann_json::nlohmann_json)
add_layer(web USES http view LIBRARIES static_fmt Threads::Threads)
include(${PROJECT_SOURCE_DIR}/cmake/Page.cmake)
set_source_files_properties(web/page.cpp PROPERTIES OBJECT_DEPENDS "${page_files}"
                                                    COMPILE_DEFINITIONS PAGE_FOLDER="${page_folder}")
add_layer(tui USES os view LIBRARIES static_fmt ${NCURSESW_LIBRARY} ${TINFO_LIBRARY})
add_layer(cli USES config session stacks tui view web LIBRARIES static_fmt)
set_source_files_properties(cli/help_command.cpp PROPERTIES COMPILE_DEFINITIONS JOBPERF_VERSION="${PROJECT_VERSION}")
set(share ${PROJECT_SOURCE_DIR}/share)
set_source_files_properties(cli/completion_command.cpp PROPERTIES COMPILE_DEFINITIONS SHARE_FOLDER="${share}"
                            OBJECT_DEPENDS "${share}/completion/jobperf.bash;${share}/completion/_jobperf")

# A sampler's layers come first and together, so that it maps half a MiB less of the file.
add_executable(jobperf cli/main.cpp $<TARGET_OBJECTS:jobperf_os> $<TARGET_OBJECTS:jobperf_model>
                       $<TARGET_OBJECTS:jobperf_probe> $<TARGET_OBJECTS:jobperf_collect>)
target_link_libraries(jobperf PRIVATE jobperf_cli)
# One file that users copy to a cluster: nothing but glibc at run time.
target_link_options(jobperf PRIVATE -static-libstdc++ -static-libgcc -Wl,--gc-sections -Wl,--as-needed)

option(JOBPERF_SERVICE "Build jobperfd, which needs MariaDB Connector/C" ON)
if(JOBPERF_SERVICE)
  find_library(MARIADB_LIBRARY mariadb PATH_SUFFIXES mariadb REQUIRED)
  find_path(MARIADB_INCLUDE_DIR mysql.h PATH_SUFFIXES mariadb REQUIRED)
  add_layer(daemon USES config http probe scheduler store view
            LIBRARIES static_fmt nlohmann_json::nlohmann_json Threads::Threads ${MARIADB_LIBRARY})
  target_include_directories(jobperf_daemon SYSTEM PRIVATE ${MARIADB_INCLUDE_DIR})
  add_layer(staff USES daemon session LIBRARIES static_fmt nlohmann_json::nlohmann_json)
  add_executable(jobperfd daemon/main.cpp)
  target_compile_definitions(jobperfd PRIVATE JOBPERF_VERSION="${PROJECT_VERSION}")
  target_link_libraries(jobperfd PRIVATE jobperf_staff)
  target_link_options(jobperfd PRIVATE -static-libstdc++ -static-libgcc -Wl,--gc-sections -Wl,--as-needed)
endif()
