# Run at install time, for the tarball: puts `tare` in place of the usual one, and copies the libraries that it and the
# `translator` need, and `libpfm`, into the folder `bundled`. glibc stays out: it works only with its own loader.
file(REMOVE $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/bin/tare)
file(INSTALL ${tare} TYPE PROGRAM DESTINATION ${CMAKE_INSTALL_PREFIX}/bin RENAME tare)

file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${tare} ${translator} RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread)\\.so")
if(libpfm)
  list(APPEND libraries ${libpfm})
endif()

# A library travels with its licence, where the system's package database says which that is.
function(install_licence library)
  get_filename_component(real ${library} REALPATH)
  get_filename_component(name ${real} NAME)
  execute_process(COMMAND dpkg-query --search "*/x86_64-linux-gnu/${name}" OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:]+" package "${owner}")
  if(package AND EXISTS /usr/share/doc/${package}/copyright)
    file(INSTALL /usr/share/doc/${package}/copyright DESTINATION ${CMAKE_INSTALL_PREFIX}/share/doc/tare/bundled/${package})
  else()
    message(WARNING "found no licence for ${library}: add it before you pass the tarball on")
  endif()
endfunction()

foreach(library ${libraries})
  file(INSTALL ${library} DESTINATION ${CMAKE_INSTALL_PREFIX}/${bundled} FOLLOW_SYMLINK_CHAIN)
endforeach()
foreach(library ${libraries} ${archives})
  install_licence(${library})
endforeach()
