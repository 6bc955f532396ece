find_package(CLI11 REQUIRED)
find_package(prometheus-cpp REQUIRED)
find_package(simdjson REQUIRED)
find_package(spdlog REQUIRED)
find_package(Boost 1.81 REQUIRED COMPONENTS url)

add_library(daemon STATIC)
freshet_sources(daemon engine settings metrics http web)
target_compile_definitions(daemon PUBLIC FRESHET_VERSION="${PROJECT_VERSION}")
target_link_libraries(daemon
  PUBLIC online_models stream_input stream_log spdlog::spdlog
  PRIVATE Boost::url prometheus-cpp::core simdjson::simdjson)

add_executable(freshet)
freshet_sources(freshet cli)
target_link_libraries(freshet PRIVATE daemon CLI11::CLI11)

set_source_files_properties(cli/cpu_check.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(FRESHET_NEEDS_AVX2)
  set_source_files_properties(cli/cpu_check.cpp PROPERTIES
    COMPILE_OPTIONS -march=x86-64 COMPILE_DEFINITIONS FRESHET_NEEDS_AVX2)
endif()
