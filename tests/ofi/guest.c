// What a program must not notice of libfabric, and what it must not have to do for it.
#include <signal.h>

#include "tests/rdma/scene.h"

static void meet(void) {
  for (int round = 0; round < 20; ++round) MPI_Barrier(MPI_COMM_WORLD);
}

static void untouched(int unused) {
  (void)unused;
  meet();
  struct sigaction action;
  CHECK(sigaction(SIGTERM, NULL, &action) == 0 && action.sa_handler == SIG_DFL);
  CHECK(!getenv("FI_MR_CACHE_MONITOR") && !getenv("FI_OPX_UUID"));
}

// Rank 0 stays out of MPI from its last send until rank 1 has received all.
static void absent_sender(int count) {
  static unsigned char message[8000];
  meet();
  for (int number = 0; number < count; ++number) {
    if (rank == 0) {
      fill(message, sizeof message, number);
      MPI_Send(message, sizeof message, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    } else {
      MPI_Recv(message, sizeof message, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      CHECK(holds(message, sizeof message, number));
    }
  }
  rank == 0 ? await_sign() : give_sign();
}

// The ranks stay in MPI until the file `go` exists.
static void linger(int unused) {
  (void)unused;
  meet();
  for (int found = 0; access("go", F_OK) != 0; usleep(20)) {
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  }
  meet();
}

int main(int argc, char** argv) {
  const struct part parts[] = {{"untouched", untouched}, {"absent-sender", absent_sender}, {"linger", linger}};
  return play(argc, argv, parts, sizeof parts / sizeof *parts);
}
