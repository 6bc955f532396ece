cmake_minimum_required(VERSION 3.25)
project(freshet VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "Learns from Kafka as events arrive")

option(FRESHET_DAEMON "Build the daemon as well as the online_models library" ${PROJECT_IS_TOP_LEVEL})
option(FRESHET_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})

include(GNUInstallDirs)
include(cmake/compiler.cmake)

add_subdirectory(online_models)
if(FRESHET_DAEMON)
  add_subdirectory(stream)
  add_subdirectory(daemon)
  if(FRESHET_TESTS)
    enable_testing()
    add_subdirectory(tests)
    add_subdirectory(bench)
  endif()
endif()
