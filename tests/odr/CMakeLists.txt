# One test for each program and library that is installed; see cmake/Odr.cmake.
if(NOT MPID_CHECK_ODR)
  return()
endif()

get_property(targets GLOBAL PROPERTY MPID_SHIPPED_TARGETS)
foreach(target ${targets})
  mpid_add_odr_test(${target})
endforeach()

# The check itself, with the product's flags: it must find a type that a program and its library define differently.
get_directory_property(options DIRECTORY ${PROJECT_SOURCE_DIR} COMPILE_OPTIONS)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${options}")
add_library(wide_point STATIC wide_point.cpp)
add_executable(violation narrow_point.cpp)
target_link_libraries(violation PRIVATE wide_point)
mpid_add_odr_test(violation)
set_tests_properties(odr.violation PROPERTIES PASS_REGULAR_EXPRESSION "error: [^\n]*Point[^\n]*-Werror=odr")
