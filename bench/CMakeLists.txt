# The tests use it too.
add_executable(make-recording EXCLUDE_FROM_ALL make_recording.cpp)
target_link_libraries(make-recording PRIVATE jobperf_session)

add_executable(floor EXCLUDE_FROM_ALL floor.cpp)
target_link_options(floor PRIVATE -Wl,--as-needed)
add_executable(fixed-work EXCLUDE_FROM_ALL fixed_work.cpp)
add_executable(simulated-nodes EXCLUDE_FROM_ALL simulated_nodes.cpp)
target_link_libraries(simulated-nodes PRIVATE jobperf_collect)
add_executable(merge-ranks EXCLUDE_FROM_ALL merge_ranks.cpp)
target_link_libraries(merge-ranks PRIVATE jobperf_session jobperf_view)
add_executable(replay-workload EXCLUDE_FROM_ALL replay_workload.cpp)
target_include_directories(replay-workload PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(replay-workload PRIVATE jobperf_session)

# The tests' workload and stand-in, but optimised.
add_executable(bench-load EXCLUDE_FROM_ALL ../tests/workload/load.cpp)
target_link_libraries(bench-load PRIVATE Threads::Threads)
add_library(bench-nvml SHARED EXCLUDE_FROM_ALL ../tests/gpu/stand_in_nvml.cpp)
target_include_directories(bench-nvml PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(bench-nvml PRIVATE nlohmann_json::nlohmann_json)
set_target_properties(bench-nvml PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_custom_target(bench-programs)
add_dependencies(bench-programs jobperf make-recording floor fixed-work simulated-nodes merge-ranks replay-workload
                 bench-load bench-nvml)
if(TARGET jobperfd)
  add_dependencies(bench-programs jobperfd)
endif()

# The seeded simulation, optimised. The tests run it too.
file(GLOB simulation CONFIGURE_DEPENDS ../tests/simulation/*.cpp)
list(FILTER simulation EXCLUDE REGEX "_test\\.cpp$")
add_executable(simulate EXCLUDE_FROM_ALL ${simulation})
target_include_directories(simulate PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(simulate PRIVATE jobperf_sources jobperf_view static_fmt)
add_dependencies(bench-programs simulate)
