# Linking against `old_glibc` makes a file that was built on a new glibc load on one as old as this. The linker binds
# each function to its newest version. So stubs stand in front of the real libraries, and offer the old versions under
# the names of the libraries that had them then; what did not exist at all is in the C files here.
# A user of libm also names ${OLD_LIBM}, in front of the real one.
set(oldest 2.28)

add_library(old_glibc INTERFACE)
include(CheckCSourceCompiles)
check_c_source_compiles("#include <features.h>\nint main(void) { return sizeof(char[__GLIBC_PREREQ(2, 34) ? 1 : -1]); }"
                        GLIBC_IS_MERGED)
if(NOT GLIBC_IS_MERGED)
  return()
endif()

add_library(old_glibc_functions STATIC files.c later.c start.c)
set_target_properties(old_glibc_functions PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

foreach(name libdl.so.2 libpthread.so.0 libm.so.6)
  set(stub ${CMAKE_CURRENT_BINARY_DIR}/${name}.stub)
  add_custom_command(OUTPUT ${stub} DEPENDS write-stub VERBATIM
                     COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/write-stub ${CMAKE_C_COMPILER} ${oldest} ${name} ${stub})
  target_sources(old_glibc_functions PRIVATE ${stub})
endforeach()

# By name, since a path would put this folder into the RUNPATH.
target_link_libraries(old_glibc INTERFACE old_glibc_functions -l:libdl.so.2.stub -l:libpthread.so.0.stub)
target_link_options(old_glibc INTERFACE -L${CMAKE_CURRENT_BINARY_DIR} LINKER:--as-needed)
set(OLD_LIBM -l:libm.so.6.stub PARENT_SCOPE)
