// Puts and gets of every size reach a window of MPI_Win_create, whichever way they take and whenever they are flushed.
//
// ranks: 3
#include "check.h"

enum { most_bytes = 300000 };
static const int sizes[] = {1, 16, 17, 255, 256, 4095, 4096, 65536, 65537, most_bytes - 100};

static unsigned char exposed[most_bytes];
static unsigned char here[most_bytes];
static MPI_Win window;

static void check_filled(const unsigned char* data, int bytes, int value) {
  for (int i = 0; i < bytes; ++i) CHECK_EQUAL(data[i], (unsigned char)(value + i));
}

// The target reads its own memory, so a flush that returned too early shows.
static void put_and_get(int origin, int target, int bytes, int puts, int value) {
  const int rank = rank_in(MPI_COMM_WORLD);
  if (rank == origin) {
    for (int i = 0; i < bytes; ++i) here[i] = (unsigned char)(value + i);
    for (int put = 0; put < puts; ++put) {
      const int first = bytes * put / puts;
      const int count = (bytes * (put + 1) / puts) - first;
      CHECK_SUCCESS(MPI_Put(here + first, count, MPI_BYTE, target, 3 + first, count, MPI_BYTE, window));
    }
    CHECK_SUCCESS(MPI_Win_flush(target, window));
  }
  CHECK_SUCCESS(MPI_Barrier(MPI_COMM_WORLD));
  CHECK_SUCCESS(MPI_Win_sync(window));
  if (rank == target) {
    check_filled(exposed + 3, bytes, value);
  } else if (rank != origin) {
    CHECK_SUCCESS(MPI_Get(here, bytes, MPI_BYTE, target, 3, bytes, MPI_BYTE, window));
    CHECK_SUCCESS(MPI_Win_flush_local(target, window));
    check_filled(here, bytes, value);
  }
  CHECK_SUCCESS(MPI_Barrier(MPI_COMM_WORLD));
}

// Rank 0 starts a long put while the target holds its own lock.
static void test_a_put_waits_for_its_lock(void) {
  const int rank = rank_in(MPI_COMM_WORLD);
  MPI_Request released = MPI_REQUEST_NULL;
  if (rank == 1) {
    CHECK_SUCCESS(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, window));
    memset(exposed, 1, sizeof exposed);
  }
  CHECK_SUCCESS(MPI_Barrier(MPI_COMM_WORLD));
  if (rank == 0) {
    memset(here, 2, sizeof here);
    CHECK_SUCCESS(MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window));
    CHECK_SUCCESS(MPI_Put(here, 20000, MPI_BYTE, 1, 0, 20000, MPI_BYTE, window));
    CHECK_SUCCESS(MPI_Isend(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &released));
    CHECK_SUCCESS(MPI_Win_unlock(1, window));
  } else if (rank == 1) {
    CHECK_SUCCESS(MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    CHECK_EQUAL(exposed[0], 1);
    CHECK_SUCCESS(MPI_Win_unlock(1, window));
  }
  CHECK_SUCCESS(MPI_Wait(&released, MPI_STATUS_IGNORE));
  CHECK_SUCCESS(MPI_Barrier(MPI_COMM_WORLD));
  if (rank == 1) CHECK_EQUAL(exposed[19999], 2);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int rank = rank_in(MPI_COMM_WORLD);
  CHECK_SUCCESS(MPI_Win_create(exposed, most_bytes - rank, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window));
  CHECK_SUCCESS(MPI_Win_lock_all(0, window));
  int value = 0;
  for (size_t size = 0; size < sizeof sizes / sizeof *sizes; ++size) {
    for (int turn = 0; turn < 8; ++turn) put_and_get(turn / 4, 2, sizes[size], turn % 4 == 2 ? 2 : 1, ++value);
  }
  CHECK_SUCCESS(MPI_Win_unlock_all(window));
  CHECK_SUCCESS(MPI_Barrier(MPI_COMM_WORLD));
  test_a_put_waits_for_its_lock();
  CHECK_SUCCESS(MPI_Win_free(&window));
  MPI_Finalize();
}
