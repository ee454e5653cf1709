# One program holds all targets. The tests run each over seeded inputs; scripts/fuzz hands them to libFuzzer.
file(GLOB targets CONFIGURE_DEPENDS targets/*.c)
tare_registry(fuzz_target targets/*.c ".*/([a-z_]+)\\.c$")

add_executable(fuzz_subject EXCLUDE_FROM_ALL subject.c)
target_compile_options(fuzz_subject PRIVATE -O2 -g)

add_executable(fuzz EXCLUDE_FROM_ALL fuzz.c recording.c ${targets} $<IF:$<BOOL:${TARE_LIBFUZZER}>,libfuzzer.c,seeded.c>)
target_include_directories(fuzz PRIVATE .)
target_compile_definitions(fuzz PRIVATE TESTS="${PROJECT_SOURCE_DIR}/tests" SUBJECT="$<TARGET_FILE:fuzz_subject>")
target_link_libraries(fuzz PRIVATE tare_core)
add_dependencies(fuzz fuzz_subject)

if(TARE_LIBFUZZER)
  target_compile_options(tare_core PUBLIC -fsanitize=fuzzer-no-link)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
  return()
endif()
add_dependencies(unit_tests fuzz)
foreach(source ${targets})
  get_filename_component(name ${source} NAME_WE)
  add_test(NAME fuzz/${name} COMMAND fuzz ${name})
  set_tests_properties(fuzz/${name} PROPERTIES TIMEOUT 400)
endforeach()
