find_package(fmt REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(simdjson REQUIRED)
find_package(tl-expected REQUIRED)
find_package(ZLIB REQUIRED)
find_library(ICAL_LIBRARY ical REQUIRED)

add_library(stream_input STATIC)
freshet_sources(stream_input input file)
target_include_directories(stream_input PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(stream_input
  PUBLIC fmt::fmt tl::expected
  PRIVATE OpenSSL::Crypto simdjson::simdjson ZLIB::ZLIB ${CCTZ_LIBRARY} ${ICAL_LIBRARY})

find_package(spdlog REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(Threads REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/librdkafka.cmake)

add_library(stream_log STATIC)
freshet_sources(stream_log kafka embedded)
target_include_directories(stream_log PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(stream_log PUBLIC Threads::Threads PRIVATE librdkafka SQLite::SQLite3 spdlog::spdlog)
