find_package(GTest REQUIRED)

add_executable(load workload/load.cpp)
target_link_libraries(load PRIVATE Threads::Threads)
target_link_options(load PRIVATE -static) # it starts in no time, even under emulation

add_library(broken-fcntl SHARED cli/broken_fcntl.cpp)
target_link_options(broken-fcntl PRIVATE -Wl,--defsym=fcntl=broken_fcntl -Wl,--defsym=fcntl64=broken_fcntl)
set_target_properties(broken-fcntl PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

foreach(driver new old)
  add_library(nvml-${driver} SHARED gpu/stand_in_nvml.cpp)
  target_include_directories(nvml-${driver} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(nvml-${driver} PRIVATE nlohmann_json::nlohmann_json)
  set_target_properties(nvml-${driver} PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
                                                  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/nvml-${driver})
endforeach()
target_compile_definitions(nvml-old PRIVATE OLD_DRIVER)
# Empty without NVIDIA's header; a target only so that the linter knows how to read it.
add_library(nvml-header-check OBJECT EXCLUDE_FROM_ALL gpu/nvml_header_check.cpp)
target_include_directories(nvml-header-check PRIVATE ${PROJECT_SOURCE_DIR}/src)

file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS *_test.cpp)
add_executable(unit-tests ${unit_tests})
target_include_directories(unit-tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(unit-tests PRIVATE TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
target_link_libraries(unit-tests PRIVATE jobperf_cli GTest::gtest_main)
