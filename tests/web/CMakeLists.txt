foreach(name page journeys range firefox)
  add_test(NAME web/${name} COMMAND sh -c "scripts/install-web-tools && node tests/web/${name}.test.js"
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(web/${name} PROPERTIES TIMEOUT 600 ENVIRONMENT "TARE=$<TARGET_FILE:tare>")
endforeach()
