# What an installation holds beside the programs, and the two packages: `cpack -G DEB` and `cpack -G TGZ`.

set(manual ${CMAKE_CURRENT_BINARY_DIR}/man1)
add_custom_command(OUTPUT ${manual}/tare.1
                   COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/write-manual $<TARGET_FILE:tare> ${manual}
                   DEPENDS tare write-manual manual.awk tare.1.in
                   COMMENT "Writing the manual pages" VERBATIM)
add_custom_target(manual ALL DEPENDS ${manual}/tare.1)
install(DIRECTORY ${manual} DESTINATION share/man)

install(FILES completions/tare.bash DESTINATION share/bash-completion/completions RENAME tare)
install(FILES completions/tare.zsh DESTINATION share/zsh/site-functions RENAME _tare)
# Under /usr, Debian's zsh looks only here.
install(FILES completions/tare.zsh DESTINATION share/zsh/vendor-completions RENAME _tare
        COMPONENT debian EXCLUDE_FROM_ALL)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION share/doc/tare)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/doc/tare RENAME copyright)

# The system's elfutils and SQLite need the system's glibc. So the tarball has a tare of its own, linked against their
# archives instead, where there are any.
foreach(name dw elf sqlite3 z lzma bz2)
  find_library(${name}_ARCHIVE lib${name}.a)
  list(APPEND archives ${${name}_ARCHIVE})
endforeach()
if(archives MATCHES NOTFOUND OR TARE_SANITIZE)
  set(archives "")
  set(tarball_tare tare)
else()
  find_library(zstd_ARCHIVE libzstd.a) # for elfutils 0.189 and later
  add_executable(tare-portable $<TARGET_OBJECTS:tare>)
  set_target_properties(tare-portable PROPERTIES LINKER_LANGUAGE C)
  target_link_libraries(tare-portable PRIVATE tare_core ${archives} $<$<BOOL:${zstd_ARCHIVE}>:${zstd_ARCHIVE}>
                                              ${OLD_LIBM} old_glibc)
  add_dependencies(tare-portable tare)
  set(tarball_tare tare-portable)
endif()

# Only the tarball fills lib/tare/bundled. RPATH rather than RUNPATH, since it must also serve the libraries' own
# dependencies. Unlike LD_LIBRARY_PATH, the profiled program does not inherit it.
set(bundled ${TARE_PRIVATE_LIB}/bundled)
set_target_properties(${tarball_tare} PROPERTIES INSTALL_RPATH $ORIGIN/../${bundled})
set_target_properties(tare-translator PROPERTIES INSTALL_RPATH $ORIGIN/bundled)
foreach(program ${tarball_tare} tare-translator)
  set_target_properties(${program} PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
  target_link_options(${program} PRIVATE LINKER:--disable-new-dtags)
endforeach()

find_file(LIBPFM_RUNTIME libpfm.so.4 PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE} /usr/lib64 /usr/lib)
install(CODE "set(tare \"$<TARGET_FILE:${tarball_tare}>\")
              set(translator \"$<TARGET_FILE:tare-translator>\")
              set(archives \"${archives}\")
              set(libpfm \"${LIBPFM_RUNTIME}\")
              set(bundled \"${bundled}\")
              include(\"${CMAKE_CURRENT_SOURCE_DIR}/bundle.cmake\")"
        COMPONENT bundled EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR TGZ)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/per_generator.cmake)
set(CPACK_PACKAGE_FILE_NAME tare-${PROJECT_VERSION}-linux-x86_64)
set(CPACK_PACKAGE_CONTACT "The tare project")
set(CPACK_PACKAGE_DESCRIPTION "tare counts and times the functions of unmodified programs, samples their stacks,
reads performance counters, simulates caches and traces work on accelerators.")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${TARE_PRIVATE_LIB_DIR}/sde)
# dpkg-shlibdeps does not see what is loaded or run only on demand.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libpfm4, libdebuginfod1 | libdebuginfod1t64")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "sqlite3, xdg-utils")
include(CPack)
