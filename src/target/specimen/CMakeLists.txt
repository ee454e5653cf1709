add_executable(tare-specimen specimen.c)
# Nothing in lib/tare is ever probed. An exported function keeps its name in a stripped package.
set_target_properties(tare-specimen PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec ENABLE_EXPORTS ON)
target_compile_options(tare-specimen PRIVATE -fno-sanitize=all)
target_link_options(tare-specimen PRIVATE -fno-sanitize=all)
target_link_libraries(tare-specimen PRIVATE old_glibc)
add_dependencies(tare tare-specimen)
install(TARGETS tare-specimen DESTINATION libexec)
