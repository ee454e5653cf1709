include_guard()

# tare_device_library(NAME SOURCE...) builds libtare-NAME.so. It is never unloaded: drivers keep its callbacks.
function(tare_device_library name)
  add_library(tare-${name} MODULE ${ARGN})
  set_target_properties(tare-${name} PROPERTIES C_VISIBILITY_PRESET hidden
                                                LIBRARY_OUTPUT_DIRECTORY ${TARE_PRIVATE_LIB_DIR})
  target_link_libraries(tare-${name} PRIVATE tare_device old_glibc)
  target_link_options(tare-${name} PRIVATE LINKER:-z,nodelete,-z,defs,-z,now)
  add_dependencies(tare tare-${name})
  install(TARGETS tare-${name} DESTINATION ${TARE_PRIVATE_LIB})
endfunction()
