# Defines the target `librdkafka`. Debian 12's 2.0.2 cannot log in to Kafka 4 with SCRAM, and 2.4 to 2.8 crash
# when a topic is made anew. So unless the system's is newer, Debian 13's source is mended, built and linked in.

add_library(librdkafka INTERFACE)
find_package(PkgConfig REQUIRED)
pkg_check_modules(SYSTEM_RDKAFKA QUIET IMPORTED_TARGET GLOBAL rdkafka>=2.10.1)
if(SYSTEM_RDKAFKA_FOUND)
  target_link_libraries(librdkafka INTERFACE PkgConfig::SYSTEM_RDKAFKA)
  return()
endif()

include(FetchContent)
FetchContent_Declare(rdkafka
  URL http://deb.debian.org/debian/pool/main/libr/librdkafka/librdkafka_2.8.0.orig.tar.gz
  URL_HASH SHA256=5bd1c46f63265f31c6bfcedcde78703f77d28238eadf23821c2b43fc30be3e25
  DOWNLOAD_EXTRACT_TIMESTAMP OFF
  PATCH_COMMAND sed -i.orig -f ${CMAKE_CURRENT_LIST_DIR}/librdkafka.sed src/rdkafka_metadata_cache.c src/rdkafka_admin.c
  SOURCE_SUBDIR none)  # Only fetch: it is added below, without its install rules.
FetchContent_MakeAvailable(rdkafka)

block()
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)  # These two let the variables below override its own.
  set(CMAKE_POLICY_DEFAULT_CMP0126 NEW)
  set(CMAKE_UNITY_BUILD OFF)
  set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
  set(CMAKE_C_FLAGS "${CMAKE_C_FLAGS} -w")
  set(CMAKE_C_FLAGS_RELEASE -O2)
  set(CMAKE_C_FLAGS_CHECKED "-O1 -g1")
  set(RDKAFKA_BUILD_EXAMPLES OFF)
  set(RDKAFKA_BUILD_TESTS OFF)
  if(FRESHET_SANITIZE STREQUAL thread)
    set(WITH_C11THREADS OFF)  # The sanitizer sees only POSIX threads.
  endif()
  foreach(option RDKAFKA_BUILD_STATIC WITH_SSL WITH_ZLIB WITH_ZSTD WITH_CURL)
    set(${option} ON)
  endforeach()
  add_subdirectory(${rdkafka_SOURCE_DIR} ${rdkafka_BINARY_DIR} EXCLUDE_FROM_ALL)
endblock()
target_compile_options(rdkafka PRIVATE -fno-sanitize=undefined)

configure_file(${rdkafka_SOURCE_DIR}/src/rdkafka.h include/librdkafka/rdkafka.h COPYONLY)
target_include_directories(librdkafka SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/include)
target_link_libraries(librdkafka INTERFACE rdkafka)
install(FILES ${rdkafka_SOURCE_DIR}/LICENSES.txt DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME librdkafka-licences.txt COMPONENT daemon)
