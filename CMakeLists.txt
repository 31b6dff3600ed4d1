cmake_minimum_required(VERSION 3.18)
project(weft VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Packet-level simulator of GPU cluster networks")

option(WEFT_TESTS "Build the tests" ON)
include(GNUInstallDirs)
include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)

# Each folder links only the libraries that docs/architecture.md allows it.
function(weft_folder name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.c)
  if(sources)
    add_library(weft_${name} OBJECT ${sources})
    target_link_libraries(weft_${name} PUBLIC weft_options PRIVATE weft_warnings ${ARGN})
    target_link_libraries(weft_core PUBLIC weft_${name})
  endif()
endfunction()

add_library(weft_core STATIC)
weft_folder(base)
weft_folder(topo PkgConfig::IGRAPH)
weft_folder(collectives)
weft_folder(sim PkgConfig::IGRAPH)
weft_folder(workload ZLIB::ZLIB)
weft_folder(study PkgConfig::YAML PkgConfig::JANSSON)
weft_folder(report PkgConfig::JANSSON)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS cli/*.c)
if(cli_sources)
  add_executable(weft ${cli_sources})
  target_link_libraries(weft PRIVATE weft_core weft_warnings PkgConfig::JANSSON weft_libev)
endif()

if(WEFT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
