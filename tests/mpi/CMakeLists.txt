# Each C or C++ file here is a program that checks its own results. A comment line states its numbers of ranks:
#
#   // ranks: 1 2 5
#
# It runs with each of them on shared memory, and with the last also on TCP and without buffering (eager_limit=0).
# A line such as "// variants: tcp" names which of `tcp`, `unbuffered` and `unhelped` apply, or `none`.
# CMake reads these lines when it configures.
set(settings_tcp --set transports=tcp)
set(settings_unbuffered --set eager_limit=0)
set(settings_unhelped --set progress=off env TEST_UNHELPED=1)

# Sets `variable` to the words of the source's comment line for `key`, or to the defaults that follow.
function(read_directive variable source key)
  file(STRINGS ${source} line REGEX "^(//|!) ${key}: " LIMIT_COUNT 1)
  if(line)
    string(REGEX REPLACE "^[^:]*: " "" line "${line}")
    separate_arguments(words UNIX_COMMAND "${line}")
  else()
    set(words ${ARGN})
  endif()
  list(REMOVE_ITEM words none)
  set(${variable} ${words} PARENT_SCOPE)
endfunction()

function(add_mpi_test name target ranks)
  add_test(NAME mpi/${name} COMMAND ${MPID_STAGE}/${MPID_BIN_DIR}/mpictl submit --timeout 280s -n ${ranks} ${ARGN}
                                    $<TARGET_FILE:${target}>)
  set_tests_properties(mpi/${name} PROPERTIES TIMEOUT 300 LABELS mpi SKIP_REGULAR_EXPRESSION "^skipped: ")
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.c *.cpp)
foreach(source ${sources})
  get_filename_component(topic ${source} NAME_WE)
  set(target mpi_test_${topic})
  add_executable(${target} ${source})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${topic})
  target_compile_options(${target} PRIVATE -O1)
  target_link_libraries(${target} PRIVATE mpi_abi m pthread)

  read_directive(rank_counts ${source} ranks 1)
  read_directive(variants ${source} variants tcp unbuffered)
  foreach(ranks ${rank_counts})
    add_mpi_test(${topic}/${ranks} ${target} ${ranks})
  endforeach()
  list(GET rank_counts -1 ranks)
  foreach(variant ${variants})
    add_mpi_test(${topic}/${ranks}/${variant} ${target} ${ranks} ${settings_${variant}})
  endforeach()
endforeach()
