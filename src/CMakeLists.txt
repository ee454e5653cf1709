# Everything outside target/ and cli/ is one library, which the executable and the unit tests link.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c *.S)
list(FILTER core_sources EXCLUDE REGEX "^(target|cli)/")
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS cli/*.c)

pkg_check_modules(CORE_LIBRARIES REQUIRED IMPORTED_TARGET libdw libelf liblzma sqlite3>=3.35 zlib)
find_library(ZYDIS_LIBRARY Zydis REQUIRED)
find_library(IBERTY_LIBRARY iberty REQUIRED)
find_package(Threads REQUIRED)

add_library(tare_core STATIC ${core_sources})
target_compile_definitions(tare_core PUBLIC TARE_VERSION="${PROJECT_VERSION}")
target_link_libraries(tare_core PUBLIC PkgConfig::CORE_LIBRARIES ${ZYDIS_LIBRARY} ${IBERTY_LIBRARY}
                                       Threads::Threads m ${CMAKE_DL_LIBS})
if(TARE_SANITIZE)
  target_compile_options(tare_core PUBLIC -fsanitize=address,undefined -fno-sanitize=float-cast-overflow
                                          -fno-sanitize-recover=all)
  target_link_options(tare_core PUBLIC -fsanitize=address,undefined)
endif()

add_executable(tare ${cli_sources})
target_link_libraries(tare PRIVATE tare_core)
set_target_properties(tare PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install(TARGETS tare DESTINATION bin)

tare_registry(command cli/commands/*.c ".*/([a-z_]+)\\.c$")
tare_registry(exporter report/exporters/*.c ".*/([a-z_]+)\\.c$")
tare_registry(language unwind/*/language.c ".*/([a-z_0-9]+)/language\\.c$")
tare_registry(source collect/*/source.c ".*/([a-z_]+)/source\\.c$")

file(GLOB schema CONFIGURE_DEPENDS profile/schema/*.sql)
file(GLOB views CONFIGURE_DEPENDS profile/views/*.sql)
tare_embed(schema_files ${schema})
tare_embed(view_files ${views})

# A folder with targets or dependencies of its own has its own list.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt */*/CMakeLists.txt)
foreach(list ${lists})
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
