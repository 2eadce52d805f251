// What programs count on because Open MPI and MPICH both do it, mpi4py among them.
// ranks: 2 3
#include "check.h"

static int rank, size;

static void a_nonblocking_collective_may_start_on_either_side_of_a_blocking_one(void) {
  MPI_Request request;
  int sum = 0;
  if (rank != 0) CHECK_SUCCESS(MPI_Barrier(MPI_COMM_WORLD));
  CHECK_SUCCESS(MPI_Iallreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request));
  if (rank == 0) CHECK_SUCCESS(MPI_Barrier(MPI_COMM_WORLD));
  CHECK_SUCCESS(MPI_Wait(&request, MPI_STATUS_IGNORE));
  CHECK_EQUAL(sum, size * (size - 1) / 2);
}

static void the_first_part_of_a_window_is_that_of_the_same_rank_everywhere(void) {
  char memory[16];
  char* first = NULL;
  MPI_Aint bytes = -1;
  int unit = 0;
  MPI_Win window;
  CHECK_SUCCESS(MPI_Win_create(memory, 10 + rank, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window));
  CHECK_SUCCESS(MPI_Win_shared_query(window, MPI_PROC_NULL, &bytes, &unit, (void*)&first));
  CHECK_EQUAL(bytes, rank == 0 ? 10 : 0);  // the others cannot reach it
  CHECK_SUCCESS(MPI_Win_free(&window));
}

static void an_unguided_split_says_what_it_split_by(void) {
  MPI_Info info;
  MPI_Comm part;
  int length = 0, found = 0;
  CHECK_SUCCESS(MPI_Info_create(&info));
  CHECK_SUCCESS(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_UNGUIDED, 0, info, &part));
  CHECK_SUCCESS(MPI_Info_get_valuelen(info, "mpi_hw_resource_type", &length, &found));
  CHECK_EQUAL(found, part != MPI_COMM_NULL);
  CHECK_SUCCESS(MPI_Info_free(&info));
}

static void waitall_marks_each_status_as_a_success(void) {
  MPI_Request requests[2];
  MPI_Status statuses[2] = {{.MPI_ERROR = MPI_ERR_TAG}, {.MPI_ERROR = MPI_ERR_TAG}};
  MPI_Irecv(NULL, 0, MPI_INT, rank, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(NULL, 0, MPI_INT, rank, 0, MPI_COMM_WORLD, &requests[1]);
  CHECK_SUCCESS(MPI_Waitall(2, requests, statuses));
  for (int i = 0; i < 2; ++i) CHECK_SUCCESS(statuses[i].MPI_ERROR);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  rank = rank_in(MPI_COMM_WORLD);
  size = size_of(MPI_COMM_WORLD);
  a_nonblocking_collective_may_start_on_either_side_of_a_blocking_one();
  the_first_part_of_a_window_is_that_of_the_same_rank_everywhere();
  an_unguided_split_says_what_it_split_by();
  waitall_marks_each_status_as_a_success();
  return MPI_Finalize();
}
