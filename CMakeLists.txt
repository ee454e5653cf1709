cmake_minimum_required(VERSION 3.18)
project(tare VERSION 0.1.0 DESCRIPTION "A profiler that holds its overhead to a budget" LANGUAGES C ASM)

option(TARE_WERROR "Treat compiler warnings as errors" OFF)
option(TARE_SANITIZE "Build the tare process under AddressSanitizer and UBSan" OFF)
option(TARE_LIBFUZZER "Build the fuzz targets for libFuzzer, as scripts/fuzz does" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree is laid out as an installation is: tare finds its libraries at ../lib/tare.
set(TARE_PRIVATE_LIB lib/tare)
set(TARE_PRIVATE_LIB_DIR ${PROJECT_BINARY_DIR}/${TARE_PRIVATE_LIB})

add_compile_options(-Wall -Wextra -Wshadow -Wno-unused-parameter -Wno-missing-field-initializers
                    $<$<BOOL:${TARE_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE)
include_directories(src ${PROJECT_BINARY_DIR}/generated)

include(cmake/Embed.cmake)
include(cmake/Registry.cmake)
find_package(PkgConfig REQUIRED)
enable_testing()

foreach(folder packaging/old-glibc src tests examples packaging)
  add_subdirectory(${folder})
endforeach()
tare_write_features()
