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

# The page's files become string constants.
find_file(CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js DOC "Chart.js 3 or 4, bundled" REQUIRED)
set(assets "#pragma once\n")
set(constants kPageHtml kPageCss kPageJs kChartsJs kChartLibrary)
set(files web/page.html web/page.css web/page.js web/charts.js ${CHART_JS})
foreach(constant file IN ZIP_LISTS constants files)
  file(READ ${file} text)
  string(APPEND assets "constexpr const char* ${constant} = R\"asset(${text})asset\";\n")
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
file(CONFIGURE OUTPUT assets/web_assets.hpp CONTENT "@assets@" @ONLY)
target_include_directories(daemon SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/assets)

add_executable(freshet)
freshet_sources(freshet cli)
target_link_libraries(freshet PRIVATE daemon CLI11::CLI11)
if(NOT FRESHET_SANITIZE)  # librdkafka frees each record on another thread than made it, at which glibc is slow.
  find_library(JEMALLOC_LIBRARY jemalloc REQUIRED)
  target_link_libraries(freshet PRIVATE ${JEMALLOC_LIBRARY})
endif()

set_source_files_properties(cli/cpu_check.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(FRESHET_INSTRUCTION_SET)
  set_source_files_properties(cli/cpu_check.cpp PROPERTIES
    COMPILE_OPTIONS -march=x86-64 COMPILE_DEFINITIONS FRESHET_NEEDS_AVX2)
endif()
