// Very many small sends complete before their receives, and still a flood is held back.
//
// ranks: 2 4
// variants: tcp
#include <sys/resource.h>

#include "check.h"

#define WORLD MPI_COMM_WORLD

enum { eager_limit = 64 << 10, busy_reserve_kib = 64 << 10 };

static int rank, size;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
// Resident memory would also count the sanitizer's shadow, its red zones and all that it keeps after a free.
size_t __sanitizer_get_current_allocated_bytes(void);  // NOLINT(bugprone-reserved-identifier)
static long used_kib(void) { return (long)(__sanitizer_get_current_allocated_bytes() >> 10); }
#else
static long used_kib(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}
#endif

// Each sender starts 256 MiB of small messages, and then the one that rank 0 probes for.
static void a_flood_stays_with_its_senders(void) {
  enum { count = 4096, ints = eager_limit / sizeof(int) };
  static int message[ints];
  static MPI_Request sends[count];
  const long before_kib = used_kib();
  if (rank != 0) {
    for (int i = 0; i < count; ++i) MPI_Isend(message, ints, MPI_INT, 0, i, WORLD, &sends[i]);
    MPI_Send(NULL, 0, MPI_INT, 0, count, WORLD);
    MPI_Waitall(count, sends, MPI_STATUSES_IGNORE);
    return;
  }
  for (int from = 1; from < size; ++from) {
    for (int found = 0; !found;) MPI_Iprobe(from, count, WORLD, &found, MPI_STATUS_IGNORE);
    MPI_Recv(NULL, 0, MPI_INT, from, count, WORLD, MPI_STATUS_IGNORE);
  }
  CHECK(used_kib() - before_kib < busy_reserve_kib + (16 << 10));
  for (int i = 0; i < count * (size - 1); ++i) {
    MPI_Status status;
    MPI_Recv(message, ints, MPI_INT, 1 + i / count, MPI_ANY_TAG, WORLD, &status);
    CHECK_EQUAL(status.MPI_TAG, i % count);
  }
}

// The rounds together take more than a rank lends while it tests, so this hangs if loans are not paid back.
static void many_small_sends_complete_before_their_receives(void) {
  enum { count = 100000 };
  static MPI_Request sends[count];
  static long values[count];
  for (int round = 0; round < 6; ++round) {
    for (int i = 0; i < count; ++i) {
      values[i] = round + i;
      if (round % 3 == 0) MPI_Send(&values[i], 1, MPI_LONG, rank ^ 1, 0, WORLD);
      if (round % 3 != 0) MPI_Isend(&values[i], 1, MPI_LONG, rank ^ 1, 0, WORLD, &sends[i]);
    }
    if (round % 3 == 1) MPI_Waitall(count, sends, MPI_STATUSES_IGNORE);
    for (int i = 0; round % 3 == 2 && i < count; ++i) {
      for (int done = 0; !done;) MPI_Test(&sends[i], &done, MPI_STATUS_IGNORE);
    }
    memset(values, 0, sizeof values);
    MPI_Barrier(WORLD);
    for (int i = 0; i < count; ++i) {
      MPI_Recv(&values[i], 1, MPI_LONG, rank ^ 1, 0, WORLD, MPI_STATUS_IGNORE);
      CHECK_EQUAL(values[i], round + i);
    }
  }
}

static void more_complete_while_their_receiver_sleeps(void) {
  enum { count = 100000, bytes = 1024 };
  static char message[bytes];
  for (int i = 0; rank == 1 && i < count; ++i) MPI_Send(memset(message, i, bytes), bytes, MPI_CHAR, 0, 0, WORLD);
  MPI_Barrier(WORLD);
  for (int i = 0; rank == 0 && i < count; ++i) {
    MPI_Recv(message, bytes, MPI_CHAR, 1, 0, WORLD, MPI_STATUS_IGNORE);
    CHECK_EQUAL(message[bytes - 1], (char)i);
  }
}

int main(void) {
  MPI_Init(NULL, NULL);
  rank = rank_in(WORLD);
  size = size_of(WORLD);
  a_flood_stays_with_its_senders();
  MPI_Barrier(WORLD);
  many_small_sends_complete_before_their_receives();
  more_complete_while_their_receiver_sleeps();
  return MPI_Finalize();
}
