find_package(doctest REQUIRED)
find_package(nlohmann_json REQUIRED)

# Tests spend their time in the libraries, so optimising the tests themselves only slows the build.
add_compile_options(-O1)

add_library(test_main STATIC main.cpp)
target_link_libraries(test_main PUBLIC doctest::doctest)
target_compile_definitions(test_main PUBLIC
  DOCTEST_CONFIG_SUPER_FAST_ASSERTS DOCTEST_CONFIG_USE_STD_HEADERS FRESHET_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

function(freshet_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;LIBRARIES;ARGUMENTS")
  add_executable(${name}_tests)
  freshet_sources(${name}_tests ${arg_FOLDERS})
  target_link_libraries(${name}_tests PRIVATE test_main ${arg_LIBRARIES})
  add_test(NAME ${name} COMMAND ${name}_tests ${arg_ARGUMENTS})
endfunction()

file(GLOB model_folders CONFIGURE_DEPENDS online_models/*)
foreach(folder IN LISTS model_folders)
  cmake_path(GET folder FILENAME name)
  freshet_test(${name} FOLDERS ${folder} LIBRARIES online_models)
endforeach()
# Rounding depends on the compiler and its flags, so only this build is compared bit for bit.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12\\."
   AND CMAKE_BUILD_TYPE STREQUAL "Release" AND FRESHET_INSTRUCTION_SET
   AND NOT FRESHET_SANITIZE AND NOT CMAKE_CXX_FLAGS)
  target_compile_definitions(golden_tests PRIVATE FRESHET_REFERENCE_BUILD)
endif()
freshet_test(input FOLDERS stream/input stream/file LIBRARIES stream_input nlohmann_json::nlohmann_json)
freshet_test(input_cases FOLDERS daemon/input LIBRARIES daemon)

if(FRESHET_SANITIZE MATCHES fuzzer)
  add_subdirectory(fuzz)
endif()
freshet_test(engine FOLDERS daemon/engine daemon/settings LIBRARIES daemon)

# The cases that need a real broker are a test of their own, so that they can be left out.
freshet_test(log FOLDERS stream/log end_to_end LIBRARIES daemon ARGUMENTS --test-case-exclude=*OnKafka*)
add_test(NAME broker COMMAND log_tests --test-case=*OnKafka*)
add_dependencies(log_tests freshet)
target_compile_definitions(log_tests PRIVATE FRESHET_BINARY="$<TARGET_FILE:freshet>")
