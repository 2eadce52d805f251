// Locks and updates of rank 0's part of a window, on which devices, processors and messages meet.
#include <stdint.h>

#include "tests/rdma/scene.h"

enum { words = 2 };
static int64_t* part;
static MPI_Win window = MPI_WIN_NULL;

static int64_t fetch_and(MPI_Op op, int64_t operand) {
  int64_t found = -1;
  MPI_Fetch_and_op(&operand, &found, MPI_INT64_T, 0, 0, op, window);
  MPI_Win_flush(0, window);
  return found;
}

static int64_t swap_if(int64_t expected, int64_t value) {
  int64_t found = -1;
  MPI_Compare_and_swap(&value, &expected, &found, MPI_INT64_T, 0, 0, window);
  MPI_Win_flush(0, window);
  return found;
}

// The first accesses open the queue pairs for the later ones.
static void open_window(void) {
  MPI_Win_allocate(words * sizeof *part, sizeof *part, MPI_INFO_NULL, MPI_COMM_WORLD, (void*)&part, &window);
  memset(part, 0, words * sizeof *part);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int round = 0; round < 30; ++round) {
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
    CHECK_EQUAL(fetch_and(MPI_NO_OP, 0), 0);
    MPI_Win_unlock(0, window);
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

static void close_window(int64_t expected) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) CHECK_EQUAL(part[0], expected);
  MPI_Win_free(&window);
}

// Rank 0 stays out of MPI.
static void absent_target(int rounds) {
  open_window();
  for (int64_t value = 0; rank == 1 && value < 3L * rounds; value += 3) {
    MPI_Win_lock(value % 2 == 0 ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 0, 0, window);
    CHECK_EQUAL(fetch_and(MPI_SUM, 5), value);
    CHECK_EQUAL(swap_if(value, -1), value + 5);
    CHECK_EQUAL(swap_if(value + 5, value + 4), value + 5);
    CHECK_EQUAL(fetch_and(MPI_SUM, -1), value + 4);
    CHECK_EQUAL(fetch_and(MPI_NO_OP, 0), value + 3);
    MPI_Put(&value, 1, MPI_INT64_T, 0, 1, 1, MPI_INT64_T, window);
    MPI_Win_unlock(0, window);
  }
  rank == 1 ? give_sign() : await_sign();
  if (rank == 0) CHECK_EQUAL(part[1], 3L * (rounds - 1));
  close_window(3L * rounds);
}

static void add_one(int way) {
  static const int64_t ones[words] = {1, 1};
  if (way == 0) {
    for (int64_t seen = 0, found = 0; (found = swap_if(seen, seen + 1)) != seen;) seen = found;
  } else if (way == 1) {
    MPI_Accumulate(ones, words, MPI_INT64_T, 0, 0, words, MPI_INT64_T, MPI_SUM, window);
    MPI_Win_flush(0, window);
  } else {
    fetch_and(MPI_SUM, 1);
  }
}

// All add to one word in several ways. Rank 0 goes on for as long as the others do, so that its processor meets them.
static void one_word(int rounds) {
  MPI_Request others = MPI_REQUEST_NULL;
  int64_t added = 0;
  open_window();
  MPI_Win_lock_all(0, window);
  for (; added < rounds; ++added) add_one(rank % 2 == 1 && added % 16 == 0 ? 0 : 1 + (int)((added + rank) % 4));
  MPI_Ibarrier(MPI_COMM_WORLD, &others);
  for (int are_done = 0; !are_done; MPI_Test(&others, &are_done, MPI_STATUS_IGNORE)) {
    if (rank == 0) add_one(1 + (int)(added++ % 2));
  }
  MPI_Win_unlock_all(window);
  MPI_Allreduce(MPI_IN_PLACE, &added, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  close_window(added);
}

static int64_t get(int word) {
  int64_t value = -1;
  MPI_Get(&value, 1, MPI_INT64_T, 0, word, 1, MPI_INT64_T, window);
  MPI_Win_flush(0, window);
  return value;
}

// Writers count in two words, one after the other, and readers must never see them differ. An epoch that begins with an
// accumulate has its lock by message.
static void locks(int rounds) {
  static const int64_t one = 1;
  open_window();
  for (int round = 0; round < rounds; ++round) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    if ((round + rank) % 3 == 0) {
      MPI_Accumulate(&one, 1, MPI_INT64_T, 0, 0, 1, MPI_INT64_T, MPI_SUM, window);
      MPI_Win_flush(0, window);
    } else {
      const int64_t next = get(0) + 1;
      MPI_Put(&next, 1, MPI_INT64_T, 0, 0, 1, MPI_INT64_T, window);
      MPI_Win_flush(0, window);
    }
    const int64_t second = get(1) + 1;
    if (round % 2 == 0) MPI_Put(&second, 1, MPI_INT64_T, 0, 1, 1, MPI_INT64_T, window);
    if (round % 2 == 1) MPI_Accumulate(&one, 1, MPI_INT64_T, 0, 1, 1, MPI_INT64_T, MPI_SUM, window);
    MPI_Win_unlock(0, window);

    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
    const int64_t first = get(0);
    CHECK_EQUAL(get(1), first);
    MPI_Win_unlock(0, window);
  }
  close_window((int64_t)rounds * size);
}

// The last rank's fetch must not pass the accumulate before it, which is a message.
static void order(int rounds) {
  open_window();
  MPI_Win_lock_all(0, window);
  for (int64_t value = 1; rank == size - 1 && value <= rounds; ++value) {
    MPI_Accumulate(&value, 1, MPI_INT64_T, 0, 0, 1, MPI_INT64_T, MPI_REPLACE, window);
    CHECK_EQUAL(fetch_and(MPI_SUM, 7), value);
    CHECK_EQUAL(fetch_and(MPI_SUM, -7), value + 7);
  }
  MPI_Win_unlock_all(window);
  close_window(rounds);
}

int main(int argc, char** argv) {
  const struct part parts[] = {
      {"absent-target", absent_target}, {"one-word", one_word}, {"locks", locks}, {"order", order}};
  return play(argc, argv, parts, sizeof parts / sizeof *parts);
}
