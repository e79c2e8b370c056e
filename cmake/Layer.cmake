# add_layer(NAME [USES layer...] [LIBRARIES target...]) builds src/NAME as the library jobperf_NAME.
# Each layer's headers are reached through an include folder of its own, so including a layer that is
# not listed under USES does not compile.
function(add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;LIBRARIES")
  set(folder ${PROJECT_SOURCE_DIR}/src/${name})
  set(include_root ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${include_root})
  file(CREATE_LINK ${folder} ${include_root}/${name} SYMBOLIC)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  list(TRANSFORM layer_USES PREPEND jobperf_)
  add_library(jobperf_${name} STATIC ${sources})
  target_include_directories(jobperf_${name} PUBLIC ${include_root})
  target_link_libraries(jobperf_${name} PUBLIC ${layer_USES} PRIVATE ${layer_LIBRARIES})
  if(JOBPERF_TESTS AND NOT CMAKE_UNITY_BUILD)
    compile_lone_headers(jobperf_${name} ${folder})
  endif()
  if(JOBPERF_SANITIZE)
    # Not for every target: the tests' workload and stand-in libraries run with the release build.
    # Checking every pointer takes a quarter of the build. ASan still reports a use of a null one, and the linter
    # forbids the casts that could misalign one.
    set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize=null,alignment
                   -fno-sanitize-recover=all)
    target_compile_options(jobperf_${name} PUBLIC ${sanitizers})
    target_link_options(jobperf_${name} PUBLIC ${sanitizers})
  endif()
endfunction()

# A header is compiled alone as the first include of its source file. One that has none gets an empty one.
function(compile_lone_headers target folder)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src ${folder}/*.hpp)
  foreach(header IN LISTS headers)
    cmake_path(REPLACE_EXTENSION header cpp OUTPUT_VARIABLE source)
    if(NOT EXISTS ${PROJECT_SOURCE_DIR}/src/${source})
      set(stub ${PROJECT_BINARY_DIR}/lone_headers/${source})
      file(CONFIGURE OUTPUT ${stub} CONTENT "#include \"${header}\"\n")
      target_sources(${target} PRIVATE ${stub})
    endif()
  endforeach()
endfunction()
