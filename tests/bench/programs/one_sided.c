// Rank 0 works on rank 1's part of an allocated window, and flushes after each operation; see benchmark.h.
#include "benchmark.h"

static MPI_Win window;
static unsigned char* exposed;

static void synchronize(void) {
  MPI_Win_sync(window);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_sync(window);
}

static void open_window(void) {
  make_plain_buffers();
  // Whole pages: with a window of 8 bytes, MPICH 4.0 puts the data in the wrong place.
  MPI_Win_allocate((bytes + 4095) / 4096 * 4096, 1, MPI_INFO_NULL, MPI_COMM_WORLD, (void*)&exposed, &window);
  MPI_Win_lock_all(0, window);
  memcpy(exposed, sent, bytes);
  synchronize();
}

static void close_window(void) {
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

static void put(void) {
  if (rank != 0) return;
  MPI_Put(sent, bytes, MPI_BYTE, 1, 0, bytes, MPI_BYTE, window);
  MPI_Win_flush(1, window);
}

static bool verify_put(void) {
  synchronize();
  memcpy(received, exposed, bytes);
  return rank != 1 || holds(0, 0, 0, bytes);
}

static void get(void) {
  if (rank != 0) return;
  MPI_Get(received, bytes, MPI_BYTE, 1, 0, bytes, MPI_BYTE, window);
  MPI_Win_flush(1, window);
}

static bool verify_get(void) { return rank != 0 || holds(0, 1, 0, bytes); }

static void fetch_and_op(void) {
  const unsigned long long one = 1;
  if (rank != 0) return;
  MPI_Fetch_and_op(&one, received, MPI_UNSIGNED_LONG_LONG, 1, 0, MPI_SUM, window);
  MPI_Win_flush(1, window);
}

static bool verify_fetch_and_op(void) {
  synchronize();
  return rank == 1 ? *(unsigned long long*)exposed == *(unsigned long long*)sent + 1 : verify_get();
}

static const struct Test tests[] = {
    {"put", open_window, put, verify_put, microseconds, close_window},
    {"get", open_window, get, verify_get, microseconds, close_window},
    {"fetch_and_op", open_window, fetch_and_op, verify_fetch_and_op, microseconds, close_window},
    {NULL},
};

int main(int argc, char** argv) { return run_benchmark(tests, argc, argv); }
