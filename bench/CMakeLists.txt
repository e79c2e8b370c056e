# The tests use it too.
add_executable(make-recording make_recording.cpp)
target_link_libraries(make-recording PRIVATE jobperf_store)
if(NOT JOBPERF_TESTS)
  set_target_properties(make-recording PROPERTIES EXCLUDE_FROM_ALL TRUE)
endif()
