include(${PROJECT_SOURCE_DIR}/cmake/library_dependencies.cmake)
find_library(CCTZ_LIBRARY cctz REQUIRED)

add_library(online_models STATIC)
add_library(freshet::online_models ALIAS online_models)
freshet_sources(online_models .)

# GCC fuses multiplications and additions across inlined calls, so rounding depends on which files are
# compiled together. Kalman's files are inlined into one another, and so are one unit in every build. A unity
# build groups the rest by folder, so that a new file moves no other. What runs for each traffic value is one
# unit too, with a budget for inlining to match.
set_target_properties(online_models PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
get_target_property(sources online_models SOURCES)
foreach(source IN LISTS sources)
  cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE path)
  if(path MATCHES "traffic/(automatic|normal|textbook|incidents/detector|forecasters|monitoring|outlook|time/grid)")
    set(path forecasting)
  endif()
  string(REGEX MATCH "ratings/kalman|traffic/(queries|migrations|gathering|samples|traffic_model)|[a-z_]+" folder ${path})
  if(CMAKE_UNITY_BUILD OR folder MATCHES "ratings/kalman|forecasting")
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endif()
endforeach()
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/online_models.dir/Unity/unity_forecasting_cxx.cxx
  PROPERTIES COMPILE_OPTIONS "$<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:-O3;--param=inline-unit-growth=400>")

target_compile_features(online_models PUBLIC cxx_std_20)
# Eigen aligns by the instruction set, so users of the headers must build for the same one.
target_compile_options(online_models INTERFACE ${FRESHET_INSTRUCTION_SET})
target_include_directories(online_models PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/freshet>)
target_link_libraries(online_models PUBLIC
  Eigen3::Eigen fmt::fmt nlohmann_json::nlohmann_json tl::expected ${CCTZ_LIBRARY})
