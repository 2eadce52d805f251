// What only looks like a mistake, on 2 ranks: `habits ROUNDS`. It prints by how many KiB it grew after the first tenth.
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int rank;
static int other;

static void types_of_other_names(void) {
  int64_t wide[2] = {0};
  long same[4];
  char packed[64];
  int position = 0;
  MPI_Sendrecv(wide, 2, MPI_INT64_T, other, 0, same, 4, MPI_LONG, other, 0, WORLD, IGNORE);
  MPI_Pack(wide, 2, MPI_INT64_T, packed, sizeof packed, &position, WORLD);
  MPI_Sendrecv(packed, position, MPI_PACKED, other, 0, same, 2, MPI_LONG, other, 0, WORLD, IGNORE);
  MPI_Bcast(wide, sizeof wide, MPI_BYTE, 0, WORLD);
}

static void one_envelope_with_two_types(int tag) {
  int number = 0;
  double real = 0;
  MPI_Request requests[2];
  if (rank == 0) {
    MPI_Send(&number, 1, MPI_INT, 1, tag, WORLD);
    MPI_Send(&real, 1, MPI_DOUBLE, 1, tag, WORLD);
    return;
  }
  MPI_Irecv(&number, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[0]);
  MPI_Irecv(&real, 1, MPI_DOUBLE, 0, tag, WORLD, &requests[1]);
  MPI_Wait(&requests[1], IGNORE);
  MPI_Wait(&requests[0], IGNORE);
}

static void interleaved_buffers(void) {
  int grid[4][2] = {{0}};
  MPI_Datatype column;
  MPI_Request requests[3];
  MPI_Type_vector(4, 1, 2, MPI_INT, &column);
  MPI_Type_commit(&column);
  MPI_Irecv(&grid[0][0], 1, column, other, 0, WORLD, &requests[0]);
  MPI_Isend(&grid[0][1], 1, column, other, 0, WORLD, &requests[1]);
  MPI_Isend(&grid[0][1], 1, column, MPI_PROC_NULL, 0, WORLD, &requests[2]);
  MPI_Type_free(&column);
  MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
}

static void one_type_for_several_variables(void) {
  float first = 0;
  int second = 0;
  const int lengths[] = {1, 1};
  const MPI_Aint offsets[] = {0, (char*)&second - (char*)&first};
  const MPI_Datatype members[] = {MPI_FLOAT, MPI_INT};
  MPI_Datatype both;
  MPI_Type_create_struct(2, lengths, offsets, members, &both);
  MPI_Type_commit(&both);
  MPI_Bcast(&first, 1, both, 0, WORLD);
  MPI_Type_free(&both);
}

static void stale_pointer(void) {
  int* numbers = malloc(64);
  free(numbers);
  struct {
    double* reals;
  } holder = {malloc(64)};
  holder.reals[0] = 0;
  MPI_Bcast(holder.reals, 1, MPI_DOUBLE, 0, WORLD);
  free(holder.reals);
}

static void cancelled_send(MPI_Comm comm) {
  int number = 0;
  double real = 0;
  MPI_Request request;
  MPI_Isend(&number, 1, MPI_INT, other, 0, comm, &request);
  MPI_Cancel(&request);
  MPI_Wait(&request, IGNORE);
  MPI_Barrier(comm);
  MPI_Sendrecv_replace(&real, 1, MPI_DOUBLE, other, 0, other, 0, comm, IGNORE);
}

static void accesses_that_may_meet(MPI_Win window) {
  int one = 1;
  int got = 0;
  MPI_Win_fence(0, window);
  MPI_Accumulate(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window);
  MPI_Get(&got, 1, MPI_INT, 0, 1, 1, MPI_INT, window);
  MPI_Put(&one, 1, MPI_INT, 0, 2 + rank, 1, MPI_INT, window);
  MPI_Win_fence(0, window);
  MPI_Put(&one, 1, MPI_INT, 0, rank, 1, MPI_INT, window);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
  MPI_Put(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
  MPI_Win_flush(0, window);
  MPI_Get(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
  MPI_Win_unlock(0, window);
}

static long peak_kib(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

int main(int argc, char** argv) {
  const long rounds = strtol(argv[1], NULL, 10);
  long early_kib = 0;
  int memory[4] = {0};
  MPI_Comm copy;
  MPI_Win window;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  other = 1 - rank;
  MPI_Comm_dup(WORLD, &copy);
  MPI_Win_create(memory, sizeof memory, sizeof *memory, MPI_INFO_NULL, WORLD, &window);
  cancelled_send(copy);
  for (int round = 0; round < rounds; ++round) {
    if (round == rounds / 10) early_kib = peak_kib();
    types_of_other_names();
    one_envelope_with_two_types(round);
    interleaved_buffers();
    one_type_for_several_variables();
    stale_pointer();
    accesses_that_may_meet(window);
  }
  if (rank == 0) printf("%ld\n", peak_kib() - early_kib);
  MPI_Win_free(&window);
  MPI_Comm_free(&copy);
  return MPI_Finalize();
}
