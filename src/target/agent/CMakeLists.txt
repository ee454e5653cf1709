# The agent is freestanding, has no data and no relocations, and leaves the vector registers alone.
# tare carries it inside its own executable.
file(GLOB sources CONFIGURE_DEPENDS *.c *.S)
add_library(agent MODULE ${sources})
target_compile_options(agent PRIVATE -O2 -ffreestanding -fvisibility=hidden -fasynchronous-unwind-tables
                       -fno-stack-protector -fcf-protection=none -U_FORTIFY_SOURCE -mgeneral-regs-only)
# An indirect jump is often mispredicted between the program's own.
target_compile_options(agent PRIVATE -fno-jump-tables)
target_link_options(agent PRIVATE -nostdlib -Wl,-z,noseparate-code,-z,defs,--eh-frame-hdr)
set_target_properties(agent PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

tare_embed(agent_files ${CMAKE_CURRENT_BINARY_DIR}/agent.so)
add_dependencies(agent_files agent)
