# scripts/fuzz sets it, with the compiler and flags that it needs.
option(JOBPERF_FUZZER "Build only the fuzzer" OFF)
file(GLOB fuzz_targets CONFIGURE_DEPENDS fuzz/*targets.cpp fuzz/shown.cpp)
set(fuzz_libraries jobperf_cli Boost::headers nlohmann_json::nlohmann_json static_fmt ZLIB::ZLIB)
if(JOBPERF_FUZZER OR NOT JOBPERF_SERVICE)
  # These are all that the targets need of jobperfd.
  foreach(source daemon/checkpoint daemon/state_folder staff/mail staff/mail_template staff/options)
    list(APPEND fuzz_targets ${PROJECT_SOURCE_DIR}/src/${source}.cpp)
  endforeach()
  set_source_files_properties(${fuzz_targets} PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/src)
endif()
if(JOBPERF_FUZZER)
  add_executable(fuzzer fuzz/fuzzer.cpp ${fuzz_targets})
  set_target_properties(fuzzer PROPERTIES UNITY_BUILD OFF)
  target_include_directories(fuzzer PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(fuzzer PRIVATE ${fuzz_libraries})
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  # As in a release: toml++ asserts that keys are well formed, just before it reports those that are not.
  target_compile_options(jobperf_config PRIVATE "-DTOML_ASSERT(condition)=")
  return()
endif()

find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_executable(load workload/load.cpp)
target_link_libraries(load PRIVATE Threads::Threads)
target_link_options(load PRIVATE -static) # it starts in no time, even under emulation

add_library(broken-fcntl SHARED cli/broken_fcntl.cpp)
target_link_options(broken-fcntl PRIVATE -Wl,--defsym=fcntl=broken_fcntl -Wl,--defsym=fcntl64=broken_fcntl)
set_target_properties(broken-fcntl PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_library(killed-midway SHARED cli/killed_midway.cpp)
set_target_properties(killed-midway PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
foreach(call pwrite64 ftruncate64 unlink symlink)
  target_link_options(killed-midway PRIVATE -Wl,--defsym=${call}=counted_${call})
endforeach()

foreach(driver new old)
  add_library(nvml-${driver} SHARED gpu/stand_in_nvml.cpp)
  target_include_directories(nvml-${driver} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(nvml-${driver} PRIVATE nlohmann_json::nlohmann_json)
  set_target_properties(nvml-${driver} PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
                                                  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/nvml-${driver})
endforeach()
target_compile_definitions(nvml-old PRIVATE OLD_DRIVER)
# What the tests in Python run beside the product.
add_custom_target(test-programs DEPENDS load broken-fcntl killed-midway nvml-new nvml-old)

# Empty without NVIDIA's header; a target only so that the linter knows how to read it.
add_library(nvml-header-check OBJECT EXCLUDE_FROM_ALL gpu/nvml_header_check.cpp)
target_include_directories(nvml-header-check PRIVATE ${PROJECT_SOURCE_DIR}/src)

add_subdirectory(stacks)

file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS *_test.cpp)
if(NOT JOBPERF_SERVICE)
  list(FILTER unit_tests EXCLUDE REGEX "/tests/(daemon|staff)/")
endif()
file(GLOB simulation CONFIGURE_DEPENDS simulation/*.cpp)
list(FILTER simulation EXCLUDE REGEX "(main|_test)\\.cpp$")
add_executable(unit-tests ${unit_tests} ${simulation} ${fuzz_targets})
target_include_directories(unit-tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(unit-tests PRIVATE TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data"
                                              SPINNER="$<TARGET_FILE:spinner>")
add_dependencies(unit-tests spinner spinner-static spinner-stripped spinner-library)
target_link_libraries(unit-tests PRIVATE $<TARGET_NAME_IF_EXISTS:jobperf_staff> GTest::gtest_main rapidcheck
                                         ${fuzz_libraries})
if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
  # Every test includes this header anyway, so each file is still shown to compile alone.
  target_precompile_headers(unit-tests PRIVATE <gtest/gtest.h>)
  set_source_files_properties(${simulation} ${fuzz_targets} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
  set_target_properties(unit-tests PROPERTIES UNITY_BUILD OFF)
endif()
