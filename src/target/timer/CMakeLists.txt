add_library(tare-timer SHARED timer.c signal_claim.c)
set_target_properties(tare-timer PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${TARE_PRIVATE_LIB_DIR} C_VISIBILITY_PRESET hidden)
# Its signal handler must never enter the dynamic loader, whether to bind a symbol or to find thread storage.
target_compile_options(tare-timer PRIVATE -ftls-model=initial-exec)
target_link_options(tare-timer PRIVATE -Wl,-z,now)
target_link_libraries(tare-timer PRIVATE old_glibc Threads::Threads rt ${CMAKE_DL_LIBS})
add_dependencies(tare tare-timer)
install(TARGETS tare-timer DESTINATION ${TARE_PRIVATE_LIB})
