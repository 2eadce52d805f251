# Buffers on a GPU. cases.txt lists the tests, and `run` runs one.
add_library(cuda_stand_in SHARED stand_in/device.cpp stand_in/driver.cpp stand_in/ptx.cpp)
set_target_properties(cuda_stand_in PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY stand_in)

add_library(relocation MODULE relocation/calls.cpp relocation/mirrors.cpp)
target_compile_options(relocation PRIVATE -O1 -Wmissing-declarations)  # or a wrong signature would be an overload
target_link_libraries(relocation PRIVATE mpi_abi ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS programs/*.cpp)
foreach(source ${sources})
  get_filename_component(program ${source} NAME_WE)
  add_executable(gpu_${program} ${source})
  set_target_properties(gpu_${program} PROPERTIES OUTPUT_NAME ${program})
  target_compile_options(gpu_${program} PRIVATE -O1)
  target_link_libraries(gpu_${program} PRIVATE mpi_abi pthread ${CMAKE_DL_LIBS})
endforeach()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cases.txt)
file(STRINGS cases.txt cases REGEX "^[a-z]")
foreach(case ${cases})
  string(REPLACE " " "/" name "gpu/${case}")
  separate_arguments(words UNIX_COMMAND "${case}")
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_BINARY_DIR} case ${words})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 LABELS gpu
                                          ENVIRONMENT LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}/stand_in)
endforeach()
