cmake_minimum_required(VERSION 3.25)
project(library_user CXX)

if(FRESHET_GIT)
  include(FetchContent)
  FetchContent_Declare(freshet GIT_REPOSITORY ${FRESHET_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(freshet)
else()
  find_package(freshet 0.1 REQUIRED)
endif()

add_executable(library_user main.cpp)
target_link_libraries(library_user PRIVATE freshet::online_models)
