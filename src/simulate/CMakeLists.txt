# In a folder of its own, which users put on PATH.
configure_file(valgrind ${TARE_PRIVATE_LIB_DIR}/as-valgrind/valgrind COPYONLY)
install(PROGRAMS valgrind DESTINATION ${TARE_PRIVATE_LIB}/as-valgrind)
