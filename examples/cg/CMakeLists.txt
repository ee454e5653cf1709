add_library(cg SHARED cg.c)
target_link_libraries(cg PRIVATE sde m)
add_executable(heat heat.c)
target_link_libraries(heat PRIVATE cg)
