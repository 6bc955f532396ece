# Each file in models/ is a program that times one part of the library.
file(GLOB model_benchmarks CONFIGURE_DEPENDS models/*.cpp)
foreach(source IN LISTS model_benchmarks)
  cmake_path(GET source STEM name)
  add_executable(bench_${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(bench_${name} PRIVATE online_models)
endforeach()

add_executable(bench_pass_through EXCLUDE_FROM_ALL pass_through.cpp)
target_link_libraries(bench_pass_through PRIVATE librdkafka)

add_executable(bench_reading EXCLUDE_FROM_ALL reading.cpp)
target_link_libraries(bench_reading PRIVATE stream_input)
