find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(tl-expected REQUIRED)
find_library(CCTZ_LIBRARY cctz REQUIRED)

add_library(online_models STATIC)
add_library(freshet::online_models ALIAS online_models)
freshet_sources(online_models .)
target_compile_features(online_models PUBLIC cxx_std_20)
target_include_directories(online_models PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/freshet>)
target_link_libraries(online_models PUBLIC
  Eigen3::Eigen fmt::fmt nlohmann_json::nlohmann_json tl::expected ${CCTZ_LIBRARY})
