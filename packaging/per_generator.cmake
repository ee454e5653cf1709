# CPack reads this once for each kind of package, and each kind adds one component to the usual installation.
list(GET CPACK_INSTALL_CMAKE_PROJECTS 0 build_folder)
if(CPACK_GENERATOR STREQUAL DEB)
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${build_folder} tare debian /)
  # Where PAPI is installed, its libsde1 would be taken for the libsde.so.1 that this package brings itself.
  set(SHLIBDEPS_EXECUTABLE dpkg-shlibdeps -xlibsde1)
else()
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${build_folder} tare bundled /)
endif()
