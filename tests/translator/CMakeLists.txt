# The translator's own sources, without its main(), under a unit test.
if(CMOCKA_FOUND)
  get_target_property(sources tare-translator SOURCES)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_executable(test_translation EXCLUDE_FROM_ALL test_translation.c ${sources})
  target_link_libraries(test_translation PRIVATE ${ZYDIS_LIBRARY} PkgConfig::CMOCKA)
  add_dependencies(unit_tests test_translation)
  add_test(NAME unit/test_translation COMMAND test_translation)
endif()
