find_package(GTest REQUIRED)

add_executable(load workload/load.cpp)
target_link_libraries(load PRIVATE Threads::Threads)
target_link_options(load PRIVATE -static) # it starts in no time, even under emulation

file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS *_test.cpp)
add_executable(unit-tests ${unit_tests})
target_include_directories(unit-tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(unit-tests PRIVATE TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
target_link_libraries(unit-tests PRIVATE jobperf_cli GTest::gtest_main)
