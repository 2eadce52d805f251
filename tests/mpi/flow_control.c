// What is buffered, what waits for its receive, and what waiting costs: the same on every transport.
//
// ranks: 2 4
// variants: tcp
#include <time.h>

#include "check.h"

#define WORLD MPI_COMM_WORLD

enum { eager_limit = 64 << 10 };

static int rank, size;

// Each round spends credit, so this hangs if credit does not come back.
static void sends_up_to_the_limit_never_wait_for_their_receive(void) {
  static char buffer[eager_limit];
  for (int round = 0; round < 200; ++round) {
    MPI_Send(buffer, eager_limit, MPI_CHAR, rank ^ 1, 0, WORLD);
    MPI_Recv(buffer, eager_limit, MPI_CHAR, rank ^ 1, 0, WORLD, MPI_STATUS_IGNORE);
  }
}

static void one_byte_more_waits(void) {
  static char out[eager_limit + 1], in[eager_limit + 1];
  MPI_Request send;
  int done = 1;
  MPI_Isend(out, sizeof out, MPI_CHAR, rank ^ 1, 0, WORLD, &send);
  MPI_Barrier(WORLD);
  MPI_Test(&send, &done, MPI_STATUS_IGNORE);
  CHECK(!done);
  MPI_Barrier(WORLD);
  MPI_Recv(in, sizeof in, MPI_CHAR, rank ^ 1, 0, WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&send, MPI_STATUS_IGNORE);
}

// Rank 0 is away while the others wait for a message, and then for room in a full channel. Each call is judged by
// itself, because the work of all together depends on the machine.
static void a_waiting_rank_sleeps(void) {
  enum { count = 2000 };
  const struct timespec absence = {0, 300000000};
  const clock_t most_cpu_time = CLOCKS_PER_SEC / 10;
  if (rank == 0) {
    nanosleep(&absence, NULL);
    for (int to = 1; to < size; ++to) MPI_Send(NULL, 0, MPI_INT, to, 0, WORLD);
    nanosleep(&absence, NULL);
    for (int i = 0; i < count * (size - 1); ++i)
      MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 1, WORLD, MPI_STATUS_IGNORE);
    return;
  }
  clock_t start = clock();
  MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
  CHECK(clock() - start < most_cpu_time);
  for (int i = 0; i < count; ++i) {
    start = clock();
    MPI_Send(NULL, 0, MPI_INT, 0, 1, WORLD);
    CHECK(clock() - start < most_cpu_time);
  }
}

int main(void) {
  MPI_Init(NULL, NULL);
  rank = rank_in(WORLD);
  size = size_of(WORLD);
  sends_up_to_the_limit_never_wait_for_their_receive();
  one_byte_more_waits();
  MPI_Barrier(WORLD);
  a_waiting_rank_sleeps();
  return MPI_Finalize();
}
