# What is counted needs no quiet machine, so it is a test too.
add_executable(collective_counts collective_counts.cpp)
target_link_libraries(collective_counts PRIVATE mpi_core)
add_test(NAME bench.collective_counts COMMAND collective_counts)
