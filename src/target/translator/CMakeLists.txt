file(GLOB sources CONFIGURE_DEPENDS *.c *.S)
add_executable(tare-translator ${sources})

# The program's vector registers and thread-local storage stay in place while this code runs. So it may use
# neither, nor let the compiler call into the C library on its behalf.
target_compile_options(tare-translator PRIVATE -fPIE -mgeneral-regs-only -fno-builtin -fno-stack-protector
                                               -U_FORTIFY_SOURCE -fcf-protection=none -fno-sanitize=all)
target_link_options(tare-translator PRIVATE -pie -fno-sanitize=all LINKER:-z,now)
target_link_libraries(tare-translator PRIVATE ${ZYDIS_LIBRARY} old_glibc)
set_target_properties(tare-translator PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${TARE_PRIVATE_LIB_DIR})
add_dependencies(tare tare-translator)
install(TARGETS tare-translator DESTINATION ${TARE_PRIVATE_LIB})
