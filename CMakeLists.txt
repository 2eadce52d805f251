cmake_minimum_required(VERSION 3.20)
project(mpid VERSION 0.1.0 LANGUAGES C CXX)

include(GNUInstallDirs)
include(cmake/Conventions.cmake)
option(BUILD_TESTING "Build the tests" ON)

add_subdirectory(mpid)
add_subdirectory(mpictl)
add_subdirectory(libmpi)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
