// Partitioned sends and receives.
// ranks: 1 3
#include "check.h"

#define WORLD MPI_COMM_WORLD

enum { partitions = 8, length = 5000 };

static int out[2][partitions * length], in[2][partitions * length];

int main(void) {
  MPI_Init(NULL, NULL);
  return_errors();
  const int size = size_of(WORLD), rank = rank_in(WORLD);
  const int next = (rank + 1) % size, previous = (rank + size - 1) % size;

  // Two pairs with one envelope, and other partitions on the receiving side.
  MPI_Request sends[2], receives[2];
  CHECK_SUCCESS(MPI_Psend_init(out[0], partitions, length, MPI_INT, next, 4, WORLD, MPI_INFO_NULL, &sends[0]));
  CHECK_SUCCESS(MPI_Psend_init_c(out[1], partitions, length, MPI_INT, next, 4, WORLD, MPI_INFO_NULL, &sends[1]));
  CHECK_SUCCESS(MPI_Precv_init(in[0], 2, 4 * length, MPI_INT, previous, 4, WORLD, MPI_INFO_NULL, &receives[0]));
  CHECK_SUCCESS(MPI_Precv_init_c(in[1], 2, 4 * length, MPI_INT, previous, 4, WORLD, MPI_INFO_NULL, &receives[1]));
  CHECK_ERROR(MPI_Pready(0, sends[0]), MPI_ERR_REQUEST);
  CHECK_ERROR(MPI_Pready(0, receives[0]), MPI_ERR_REQUEST);

  for (int round = 0; round < 10; ++round) {
    int arrived = 1;
    MPI_Startall(2, receives);
    MPI_Startall(2, sends);
    CHECK_SUCCESS(MPI_Parrived(receives[1], 1, &arrived));
    CHECK(!arrived);
    CHECK_ERROR(MPI_Parrived(receives[1], 2, &arrived), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Pready(partitions, sends[0]), MPI_ERR_ARG);
    MPI_Barrier(WORLD);

    for (int pair = 1; pair >= 0; --pair) {  // they match in the order of their making, not of their data
      const int some[] = {7, 0, 5};
      for (int i = 0; i < partitions * length; ++i) out[pair][i] = rank + 10 * pair + 100 * round + i;
      CHECK_SUCCESS(MPI_Pready_list(3, some, sends[pair]));
      CHECK_ERROR(MPI_Pready(5, sends[pair]), MPI_ERR_ARG);
      CHECK_SUCCESS(MPI_Pready_range(1, 4, sends[pair]));
      CHECK_SUCCESS(MPI_Pready(6, sends[pair]));
    }
    while (!arrived) MPI_Parrived(receives[1], 1, &arrived);
    CHECK_EQUAL(in[1][4 * length], previous + 10 + 100 * round + 4 * length);
    CHECK_SUCCESS(MPI_Waitall(2, receives, MPI_STATUSES_IGNORE));
    CHECK_SUCCESS(MPI_Waitall(2, sends, MPI_STATUSES_IGNORE));
    for (int i = 0; i < partitions * length; ++i) CHECK_EQUAL(in[0][i], previous + 100 * round + i);
  }
  for (int pair = 0; pair < 2; ++pair) {
    MPI_Request_free(&sends[pair]);
    MPI_Request_free(&receives[pair]);
  }
  return MPI_Finalize();
}
