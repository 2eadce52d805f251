# Their counts do not depend on timing, so these programs of the benchmark are also tests.
foreach(program collective_counts many_core_counts)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE mpi_core)
  add_test(NAME bench.${program} COMMAND ${program})
endforeach()
