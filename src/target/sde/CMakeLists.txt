# libsde has a folder to itself. tare puts that folder on a program's library path, and an installation
# never overwrites PAPI's files of the same names.
set(folder ${TARE_PRIVATE_LIB}/sde)
set(built ${TARE_PRIVATE_LIB_DIR}/sde)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(sde SHARED ${sources})
add_library(sde_static STATIC ${sources})
foreach(target sde sde_static)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME sde POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden
                                             LIBRARY_OUTPUT_DIRECTORY ${built} ARCHIVE_OUTPUT_DIRECTORY ${built})
  target_compile_options(${target} PRIVATE -fno-strict-aliasing)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                              $<INSTALL_INTERFACE:include/tare>)
  target_link_libraries(${target} PRIVATE -pthread -ldl)
endforeach()
set_target_properties(sde PROPERTIES SOVERSION 1)
# With link-time optimisation, the linker would drop the stubs before it saw that they are needed.
target_link_libraries(sde PRIVATE -Wl,--no-as-needed old_glibc)
# A read passes through four files. The archive stays plain, for any compiler to link.
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  target_compile_options(sde PRIVATE -flto)
  target_link_options(sde PRIVATE -flto -flto-partition=one)
endif()
# nodelete: threads and exit still call libsde after the last producer is unloaded. now: a signal handler or a
# probe must not enter the dynamic linker.
target_link_options(sde PRIVATE LINKER:-z,nodelete,-z,now,-z,defs)
add_dependencies(tare sde sde_lister)

add_library(sde_lister MODULE lister/lister.c)
set_target_properties(sde_lister PROPERTIES OUTPUT_NAME tare-sde-lister LIBRARY_OUTPUT_DIRECTORY ${built}
                                            SKIP_BUILD_RPATH ON)
target_link_libraries(sde_lister PRIVATE sde)

file(MAKE_DIRECTORY ${built})
foreach(name libsde.so.1 libsde.so libsde.a)
  file(CREATE_LINK tare/sde/${name} ${PROJECT_BINARY_DIR}/lib/${name} SYMBOLIC)
endforeach()
# LD_PRELOAD cannot hold a path with a space; it can hold a name that only this folder has.
file(CREATE_LINK libsde.so.1 ${built}/libtare-sde.so SYMBOLIC)

install(TARGETS sde sde_static EXPORT TareSDE DESTINATION ${folder})
install(TARGETS sde_lister DESTINATION ${folder})
install(FILES ${built}/libtare-sde.so DESTINATION ${folder})
# A compiled Fortran module suits one compiler only, so the module is installed as source.
install(FILES include/sde_lib.h include/sde_lib_ti.h papi_sde.F90 DESTINATION include/tare)
install(EXPORT TareSDE NAMESPACE TareSDE:: FILE TareSDEConfig.cmake DESTINATION lib/cmake/TareSDE)
configure_file(tare-sde.pc.in tare-sde.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tare-sde.pc DESTINATION lib/pkgconfig)
