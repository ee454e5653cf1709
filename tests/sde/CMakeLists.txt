# These test libsde through its public interface, without tare.
if(NOT CMOCKA_FOUND)
  return()
endif()
find_package(Threads REQUIRED)

function(add_sde_test name)
  add_executable(test_sde_${name} EXCLUDE_FROM_ALL ${ARGN})
  target_link_libraries(test_sde_${name} PRIVATE PkgConfig::CMOCKA Threads::Threads)
  add_dependencies(unit_tests test_sde_${name})
  add_test(NAME sde/${name} COMMAND test_sde_${name})
  set_tests_properties(sde/${name} PROPERTIES TIMEOUT 120)
endfunction()

foreach(name events containers threads)
  add_sde_test(${name} test_${name}.c)
  target_link_libraries(test_sde_${name} PRIVATE sde)
endforeach()

add_sde_test(old_glibc test_old_glibc.c)
target_link_libraries(test_sde_old_glibc PRIVATE ${CMAKE_DL_LIBS})
