// What the model of random_collectives.cpp cannot show: barriers, bad arguments, and what may be freed meanwhile.
//
// ranks: 2 5
#include "check.h"

static int rank;
static int size;

// Every rank in turn holds back, and lets the others see that their barrier is not over before it enters.
static void a_barrier_waits_for_every_rank(void) {
  for (int late = 0; late < size; ++late) {
    MPI_Request request;
    int over = 0;
    if (rank == late) {
      for (int other = 1; other < size; ++other) {
        CHECK_SUCCESS(MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, late, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
      }
      CHECK_SUCCESS(MPI_Ibarrier(MPI_COMM_WORLD, &request));
    } else {
      CHECK_SUCCESS(MPI_Ibarrier(MPI_COMM_WORLD, &request));
      for (int attempt = 0; attempt < 20; ++attempt) CHECK_SUCCESS(MPI_Test(&request, &over, MPI_STATUS_IGNORE));
      CHECK(!over);
      CHECK_SUCCESS(MPI_Send(NULL, 0, MPI_INT, late, late, MPI_COMM_WORLD));
    }
    CHECK_SUCCESS(MPI_Wait(&request, MPI_STATUS_IGNORE));
  }
}

// Only one rank makes these calls, so they must not take a turn among the collectives.
static void bad_arguments_are_refused_and_change_nothing(void) {
  int in[8] = {0};
  int out[8] = {0};
  const int negative[8] = {-1};
  MPI_Comm world = MPI_COMM_WORLD;
  if (rank == 0) {
    CHECK_ERROR(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM);
    CHECK_ERROR(MPI_Ibarrier(world, NULL), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Bcast(in, 1, MPI_INT, size, world), MPI_ERR_ROOT);
    CHECK_ERROR(MPI_Bcast(in, 1, MPI_INT, MPI_ROOT, world), MPI_ERR_ROOT);
    CHECK_ERROR(MPI_Bcast(in, -1, MPI_INT, 0, world), MPI_ERR_COUNT);
    CHECK_ERROR(MPI_Bcast(in, 1, MPI_DATATYPE_NULL, 0, world), MPI_ERR_TYPE);
    CHECK_ERROR(MPI_Bcast(NULL, 1, MPI_INT, 0, world), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Gather(MPI_IN_PLACE, 1, MPI_INT, in, 1, MPI_INT, 1, world), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Gatherv(out, 1, MPI_INT, in, NULL, NULL, MPI_INT, 0, world), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Scatterv(out, negative, out, MPI_INT, in, 1, MPI_INT, 0, world), MPI_ERR_COUNT);
    CHECK_ERROR(MPI_Allgather(in, 1, MPI_INT, in, 1, MPI_INT, world), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Alltoall(out, 1, MPI_INT, MPI_IN_PLACE, 1, MPI_INT, world), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Allreduce(in, in, 1, MPI_INT, MPI_SUM, world), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Allreduce(out, in, 1, MPI_INT, MPI_OP_NULL, world), MPI_ERR_OP);
    CHECK_ERROR(MPI_Allreduce(out, in, 1, MPI_FLOAT, MPI_BAND, world), MPI_ERR_OP);
    CHECK_ERROR(MPI_Allreduce(out, in, 1, MPI_BYTE, MPI_MAX, world), MPI_ERR_OP);
    CHECK_ERROR(MPI_Scan(out, in, 1, MPI_INT, MPI_REPLACE, world), MPI_ERR_OP);
    CHECK_ERROR(MPI_Reduce(MPI_IN_PLACE, in, 1, MPI_INT, MPI_SUM, 1, world), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Reduce_scatter(out, in, negative, MPI_INT, MPI_SUM, world), MPI_ERR_COUNT);
    CHECK_ERROR(MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, world), MPI_ERR_TOPOLOGY);
  }
  CHECK_SUCCESS(MPI_Allreduce(&rank, in, 1, MPI_INT, MPI_MAX, world));
  CHECK_EQUAL(in[0], size - 1);
}

static void an_inter_communicator_has_no_scan_and_no_in_place(void) {
  MPI_Comm half;
  MPI_Comm inter;
  int value = 0;
  CHECK_SUCCESS(MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half));
  CHECK_SUCCESS(MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - (rank % 2), 0, &inter));
  CHECK_ERROR(MPI_Scan(&rank, &value, 1, MPI_INT, MPI_SUM, inter), MPI_ERR_COMM);
  CHECK_ERROR(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, inter), MPI_ERR_BUFFER);
  CHECK_SUCCESS(MPI_Comm_free(&inter));
  CHECK_SUCCESS(MPI_Comm_free(&half));
}

static void counts_that_differ_are_an_error_and_no_hang(void) {
  int values[3] = {1, 2, 3};
  MPI_Request request;
  const int last = size - 1;
  CHECK_ERROR(MPI_Bcast(values, rank == last ? 1 : 2, MPI_INT, 0, MPI_COMM_WORLD),
              rank == last ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
  CHECK_SUCCESS(MPI_Ibcast(values, rank == last ? 3 : 2, MPI_INT, 0, MPI_COMM_WORLD, &request));
  CHECK_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), rank == last ? MPI_ERR_OTHER : MPI_SUCCESS);
}

// By then the ranks of one node meet in shared memory, where each sees what all others brought.
static void counts_that_differ_are_an_error_on_a_much_used_communicator(void) {
  int values[2] = {1, 1};
  for (int turn = 0; turn < 100; ++turn) CHECK_SUCCESS(MPI_Barrier(MPI_COMM_WORLD));
  const int outcome = MPI_Allreduce(MPI_IN_PLACE, values, rank == 0 ? 1 : 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) CHECK_ERROR(outcome, MPI_ERR_TRUNCATE);
  CHECK_SUCCESS(MPI_Allreduce(&rank, values, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD));
  CHECK_EQUAL(values[0], size - 1);
}

// More of them than may have shared memory of their own, and more on some ranks than on others.
static void many_much_used_communicators_work(void) {
  enum { count = 300 };
  MPI_Comm comms[count];
  for (int index = 0; index < count; ++index) {
    CHECK_SUCCESS(MPI_Comm_split(MPI_COMM_WORLD, rank < 2 + (index % 2) ? 0 : MPI_UNDEFINED, 0, &comms[index]));
    for (int turn = 0; comms[index] != MPI_COMM_NULL && turn < 34; ++turn) {
      int sum = 0;
      CHECK_SUCCESS(MPI_Allreduce(&turn, &sum, 1, MPI_INT, MPI_SUM, comms[index]));
      CHECK_EQUAL(sum, turn * size_of(comms[index]));
    }
  }
  for (int index = 0; index < count; ++index) {
    if (comms[index] != MPI_COMM_NULL) CHECK_SUCCESS(MPI_Comm_free(&comms[index]));
  }
}

// NOLINTNEXTLINE(readability-non-const-parameter)
static void add_first_of_two(void* in, void* inout, int* count, MPI_Datatype* type) {
  (void)type;
  for (int index = 0; index < 2 * *count; index += 2) ((int*)inout)[index] += ((int*)in)[index];
}

static void a_persistent_collective_outlives_its_type_and_operation(void) {
  int values[4] = {0};
  MPI_Datatype spaced;
  MPI_Op op;
  MPI_Request request;
  CHECK_SUCCESS(MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced));
  CHECK_SUCCESS(MPI_Type_commit(&spaced));
  CHECK_SUCCESS(MPI_Op_create(add_first_of_two, 1, &op));
  CHECK_SUCCESS(MPI_Allreduce_init(MPI_IN_PLACE, values, 2, spaced, op, MPI_COMM_WORLD, MPI_INFO_NULL, &request));
  CHECK_SUCCESS(MPI_Type_free(&spaced));
  CHECK_SUCCESS(MPI_Op_free(&op));
  for (int turn = 1; turn < 4; ++turn) {
    values[0] = values[1] = values[2] = turn;
    CHECK_SUCCESS(MPI_Start(&request));
    CHECK_SUCCESS(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK(values[0] == turn * size && values[1] == turn && values[2] == turn * size);
  }
  CHECK_SUCCESS(MPI_Request_free(&request));
}

static void persistent_collectives_may_start_in_any_order(void) {
  int values[2] = {rank == 0 ? 10 : 0, rank == 0 ? 20 : 0};
  MPI_Request requests[2];
  for (int index = 0; index < 2; ++index) {
    CHECK_SUCCESS(MPI_Bcast_init(&values[index], 1, MPI_INT, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[index]));
  }
  CHECK_SUCCESS(MPI_Start(&requests[rank % 2]));
  CHECK_SUCCESS(MPI_Start(&requests[1 - (rank % 2)]));
  for (int index = 0; index < 2; ++index) {
    CHECK_SUCCESS(MPI_Wait(&requests[index], MPI_STATUS_IGNORE));
    CHECK_SUCCESS(MPI_Request_free(&requests[index]));
  }
  CHECK(values[0] == 10 && values[1] == 20);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  return_errors();
  rank = rank_in(MPI_COMM_WORLD);
  size = size_of(MPI_COMM_WORLD);
  a_barrier_waits_for_every_rank();
  bad_arguments_are_refused_and_change_nothing();
  an_inter_communicator_has_no_scan_and_no_in_place();
  counts_that_differ_are_an_error_and_no_hang();
  a_persistent_collective_outlives_its_type_and_operation();
  persistent_collectives_may_start_in_any_order();
  counts_that_differ_are_an_error_on_a_much_used_communicator();
  many_much_used_communicators_work();
  MPI_Finalize();
}
