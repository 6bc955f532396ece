# Each NAME_fuzz.cpp is a libFuzzer program of that name. The target `fuzzers` builds them all.
add_custom_target(fuzzers)
set(input_fuzzers decoder_fuzz file_fuzz)  # These are spared the build of the daemon.

file(GLOB sources CONFIGURE_DEPENDS *_fuzz.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  if(name IN_LIST input_fuzzers)
    target_link_libraries(${name} PRIVATE stream_input)
  else()
    target_link_libraries(${name} PRIVATE daemon)
  endif()
  add_dependencies(fuzzers ${name})
endforeach()
