# Gives the target static_unwind: only libunwind's archive for other processes. unwind_stubs.cpp says why.
find_library(Libunwind_LIBRARY libunwind-${CMAKE_SYSTEM_PROCESSOR}.a)
find_path(Libunwind_INCLUDE_DIR libunwind-${CMAKE_SYSTEM_PROCESSOR}.h)
include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Libunwind REQUIRED_VARS Libunwind_LIBRARY Libunwind_INCLUDE_DIR)

add_library(unwind_stubs STATIC ${CMAKE_CURRENT_LIST_DIR}/unwind_stubs.cpp)
add_library(static_unwind STATIC IMPORTED)
set_target_properties(static_unwind PROPERTIES IMPORTED_LOCATION ${Libunwind_LIBRARY})
target_include_directories(static_unwind INTERFACE ${Libunwind_INCLUDE_DIR})
target_link_libraries(static_unwind INTERFACE unwind_stubs Threads::Threads ZLIB::ZLIB)

# Debian 12's archive for x86-64 is not position-independent, so a program that has it cannot be either.
# The portable kit's is, and -DLibunwind_LIBRARY can name another.
include(CheckCXXSourceCompiles)
block()
  set(CMAKE_REQUIRED_INCLUDES ${Libunwind_INCLUDE_DIR} ${CMAKE_CURRENT_LIST_DIR})
  set(CMAKE_REQUIRED_LIBRARIES ${Libunwind_LIBRARY} Threads::Threads ZLIB::ZLIB)
  set(CMAKE_REQUIRED_QUIET ON)
  string(MD5 archive ${Libunwind_LIBRARY})
  check_cxx_source_compiles([[
    #include <libunwind.h>
    #include "unwind_stubs.cpp"
    int main() { return unw_init_remote(nullptr, nullptr, nullptr) + unw_step(nullptr); }
  ]] Libunwind_LINKS_${archive})
  if(NOT Libunwind_LINKS_${archive})
    message(STATUS "jobperf will not be position-independent, since ${Libunwind_LIBRARY} is not")
    target_link_options(static_unwind INTERFACE -no-pie)
  endif()
endblock()
