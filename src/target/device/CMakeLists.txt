# What the OpenCL, CUDA and JVM libraries share. Each links a private copy.
add_library(tare_device STATIC channel.c contents.c modules.c names.c rebind.c stacks.c table.c)
set_target_properties(tare_device PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_link_libraries(tare_device PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
