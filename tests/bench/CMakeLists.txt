# Its counts do not depend on timing, so this program of the benchmark is also a test.
add_executable(collective_counts collective_counts.cpp)
target_link_libraries(collective_counts PRIVATE mpi_core)
add_test(NAME bench.collective_counts COMMAND collective_counts)
