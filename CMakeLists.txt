cmake_minimum_required(VERSION 3.25)
project(jobperf VERSION 0.1.0 LANGUAGES CXX)

option(JOBPERF_TESTS "Build the unit tests and the test workload" OFF)
option(JOBPERF_SANITIZE "Build the layers, and all that links one, with ASan and UBSan" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-missing-field-initializers
                    -ffunction-sections -fdata-sections)
# GCC 12 sees overlapping copies in std::string, and empty optionals being read, that are not there.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-maybe-uninitialized>")

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
set(ZLIB_USE_STATIC_LIBS ON)
find_package(Boost 1.81 REQUIRED CONFIG)
find_library(NCURSESW_LIBRARY libncursesw.a REQUIRED)
find_library(TINFO_LIBRARY NAMES libtinfow.a libtinfo.a REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_library(SQLite3_LIBRARY libsqlite3.a REQUIRED)
find_package(SQLite3 3.40 REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus 3.3 REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Libunwind REQUIRED)
find_package(zstd REQUIRED)
if(NOT TARGET zstd::libzstd_static) # conda-forge has the archive, but no target for it
  find_library(ZSTD_LIBRARY libzstd.a REQUIRED)
  add_library(zstd::libzstd_static STATIC IMPORTED)
  set_target_properties(zstd::libzstd_static PROPERTIES IMPORTED_LOCATION ${ZSTD_LIBRARY})
endif()

add_library(static_fmt STATIC cmake/fmt_runtime.cpp)
target_include_directories(static_fmt SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)

# Debian's target would link it dynamically.
add_library(tomlplusplus_headers INTERFACE)
target_include_directories(tomlplusplus_headers SYSTEM
                           INTERFACE $<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>)

include(cmake/Layer.cmake)
add_subdirectory(src)
add_subdirectory(bench)
if(JOBPERF_TESTS)
  add_subdirectory(tests)
endif()
include(cmake/Install.cmake)
include(cmake/Package.cmake)
