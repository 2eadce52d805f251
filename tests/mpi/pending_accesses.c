// However many accesses an epoch has, they take bounded memory at the origin and at the target.
//
// ranks: 2
#include <sys/resource.h>

#include "check.h"

enum { words = 150000, most_growth_mib = 64, wide = 20000 };
enum Kind { get, get_accumulate, fetch_and_op, compare_and_swap, rget, puts_and_gets, irregular_get, kinds };

static int exposed[words];
static int fetched[words];
static MPI_Request requests[words];
static MPI_Win window;

static long peak_mib(void) {
  struct rusage usage;
  CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
  return usage.ru_maxrss / 1024;
}

// Each order carries the type, which is far larger than the order.
static void get_with_a_large_type(void) {
  static int places[wide];
  MPI_Datatype scattered;
  for (int i = 0; i < wide; ++i) places[i] = (4 * i) + (i % 7 % 3);
  CHECK_SUCCESS(MPI_Type_create_indexed_block(wide, 1, places, MPI_INT, &scattered));
  CHECK_SUCCESS(MPI_Type_commit(&scattered));
  for (int turn = 0; turn < 1000; ++turn) CHECK_SUCCESS(MPI_Get(fetched, wide, MPI_INT, 1, 0, 1, scattered, window));
  CHECK_SUCCESS(MPI_Win_flush(1, window));
  for (int i = 0; i < wide; ++i) CHECK_EQUAL(fetched[i], places[i]);
  CHECK_SUCCESS(MPI_Type_free(&scattered));
}

static void fetch_each_word(enum Kind kind) {
  static const int zero = 0;
  for (int i = 0; i < words; ++i) {
    int* into = &fetched[i];
    *into = -1;
    if (kind == get) CHECK_SUCCESS(MPI_Get(into, 1, MPI_INT, 1, i, 1, MPI_INT, window));
    if (kind == get_accumulate) {
      CHECK_SUCCESS(MPI_Get_accumulate(&zero, 1, MPI_INT, into, 1, MPI_INT, 1, i, 1, MPI_INT, MPI_SUM, window));
    }
    if (kind == fetch_and_op) CHECK_SUCCESS(MPI_Fetch_and_op(&zero, into, MPI_INT, 1, i, MPI_SUM, window));
    if (kind == compare_and_swap) CHECK_SUCCESS(MPI_Compare_and_swap(&zero, &zero, into, MPI_INT, 1, i, window));
    if (kind == rget) CHECK_SUCCESS(MPI_Rget(into, 1, MPI_INT, 1, i, 1, MPI_INT, window, &requests[i]));
    if (kind == puts_and_gets) {
      CHECK_SUCCESS(MPI_Accumulate(&exposed[i], 1, MPI_INT, 1, i, 1, MPI_INT, MPI_REPLACE, window));
      CHECK_SUCCESS(MPI_Fetch_and_op(NULL, into, MPI_INT, 1, i, MPI_NO_OP, window));
    }
  }
  CHECK_SUCCESS(kind == rget ? MPI_Waitall(words, requests, MPI_STATUSES_IGNORE) : MPI_Win_flush(1, window));
  for (int i = 0; i < words; ++i) CHECK_EQUAL(fetched[i], i);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int rank = rank_in(MPI_COMM_WORLD);
  for (int i = 0; i < words; ++i) exposed[i] = i;
  CHECK_SUCCESS(MPI_Win_create(exposed, sizeof exposed, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window));
  const long before = peak_mib();
  for (enum Kind kind = 0; kind < kinds; ++kind) {
    if (rank == 0) {
      CHECK_SUCCESS(MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window));
      kind == irregular_get ? get_with_a_large_type() : fetch_each_word(kind);
      CHECK_SUCCESS(MPI_Win_unlock(1, window));
    }
    CHECK_SUCCESS(MPI_Barrier(MPI_COMM_WORLD));
    printf("rank %d, kind %d: %ld MiB\n", rank, kind, peak_mib() - before);
    if (!getenv("MPID_SANITIZER")) CHECK(peak_mib() - before < most_growth_mib);  // a sanitizer keeps what is freed
  }
  CHECK_SUCCESS(MPI_Win_free(&window));
  MPI_Finalize();
}
