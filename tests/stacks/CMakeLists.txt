# One object, linked in each of the ways that the sampler must cope with.
add_library(spinner-code OBJECT spinner.cpp)
target_compile_options(spinner-code PRIVATE -O1 -fomit-frame-pointer -fPIC)
foreach(program spinner spinner-static spinner-stripped)
  add_executable(${program} $<TARGET_OBJECTS:spinner-code>)
  target_link_libraries(${program} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
# The static one loads nothing, and the linker would warn of dlopen.
target_link_options(spinner-static PRIVATE -static -Wl,--no-eh-frame-hdr,--wrap=dlopen,--defsym=__wrap_dlopen=abort)
target_link_options(spinner-stripped PRIVATE -s -Wl,--export-dynamic-symbol=main)
add_library(spinner-library MODULE $<TARGET_OBJECTS:spinner-code>)
target_link_options(spinner-library PRIVATE -s -Wl,-Bsymbolic)
set_target_properties(spinner-library PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
