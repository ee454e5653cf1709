add_test(NAME web/page COMMAND sh -c "scripts/install-web-tools && node tests/web/page.test.js"
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(web/page PROPERTIES TIMEOUT 600 ENVIRONMENT "TARE=$<TARGET_FILE:tare>")
