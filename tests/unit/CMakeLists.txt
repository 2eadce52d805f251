# Each NAME_test.cpp here is one program and one CTest test, unit.NAME. It may use any of the static libraries.
find_package(Catch2 REQUIRED)
if(Catch2_VERSION VERSION_LESS 3)
  add_library(catch_main STATIC catch_main.cpp)
  target_link_libraries(catch_main PUBLIC Catch2::Catch2)
else()
  add_library(catch_main INTERFACE)
  target_link_libraries(catch_main INTERFACE Catch2::Catch2WithMain)
endif()

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
foreach(source ${sources})
  get_filename_component(program ${source} NAME_WE)
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE catch_main mpid_base)

  # A test links the libraries whose headers it includes: mpid/NAME/ is mpid_NAME, and libmpi/ is mpi_core.
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(STRINGS ${source} includes REGEX "^#include \"(mpid|libmpi)/")
  list(TRANSFORM includes REPLACE "^#include \"libmpi/.*" mpi_core)
  list(TRANSFORM includes REPLACE "^#include \"mpid/([a-z_]+)/.*" "mpid_\\1")
  list(REMOVE_DUPLICATES includes)
  foreach(library ${includes})
    target_link_libraries(${program} PRIVATE $<TARGET_NAME_IF_EXISTS:${library}>)
  endforeach()

  string(REGEX REPLACE "_test$" "" name ${program})
  add_test(NAME unit.${name} COMMAND ${program})
  set_tests_properties(unit.${name} PROPERTIES TIMEOUT 300 FAIL_REGULAR_EXPRESSION "No tests ran")
endforeach()

# Optimising the macros of Catch2 takes far longer than the tests run.
set_source_files_properties(${sources} catch_main.cpp PROPERTIES COMPILE_OPTIONS -O0)
