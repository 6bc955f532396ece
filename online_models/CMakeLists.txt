include(${PROJECT_SOURCE_DIR}/cmake/library_dependencies.cmake)
find_library(CCTZ_LIBRARY cctz REQUIRED)

add_library(online_models STATIC)
add_library(freshet::online_models ALIAS online_models)
freshet_sources(online_models .)
target_compile_features(online_models PUBLIC cxx_std_20)
# Eigen aligns by the instruction set, so users of the headers must build for the same one.
target_compile_options(online_models INTERFACE ${FRESHET_INSTRUCTION_SET})
target_include_directories(online_models PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/freshet>)
target_link_libraries(online_models PUBLIC
  Eigen3::Eigen fmt::fmt nlohmann_json::nlohmann_json tl::expected ${CCTZ_LIBRARY})
