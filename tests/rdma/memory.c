// What programs do with memory that a device has used, or still uses. Ranks 0 and 1 talk.
#include <sys/mman.h>
#include <sys/wait.h>

#include "tests/rdma/scene.h"

enum { bytes = 1 << 20 };

static unsigned char* map_at(void* address) {
  void* memory =
      mmap(address, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0), -1, 0);
  CHECK(memory != MAP_FAILED);
  return memory;
}

static MPI_Request start(unsigned char* memory) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) MPI_Isend(memory, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
  if (rank == 1) MPI_Irecv(memory, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
  return request;
}

static void transfer(unsigned char* memory, int seed) {
  if (rank == 0) fill(memory, bytes, seed);
  MPI_Request request = start(memory);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(holds(memory, bytes, seed));
}

static void remap(int rounds) {
  unsigned char* memory = map_at(NULL);
  for (int round = 0; round < rounds; ++round) {
    transfer(memory, round);
    if (round % 2 == 0) CHECK(munmap(memory, bytes) == 0 && map_at(memory) == memory);
    if (round % 2 == 1) CHECK(madvise(memory, bytes, MADV_DONTNEED) == 0);
  }
}

static void read_only(int rounds) {
  unsigned char* memory = map_at(NULL);
  fill(memory, bytes, rank);
  if (rank == 0) CHECK(mprotect(memory, bytes, PROT_READ) == 0);
  for (int round = 0; round < rounds; ++round) {
    MPI_Request request = start(memory);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(holds(memory, bytes, 0));
  }
}

// The child checks and overwrites a window's memory, while a message is under way and a put is still to come.
static void with_children(int rounds) {
  unsigned char* message = map_at(NULL);
  unsigned char* part = map_at(NULL);
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(part, bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  for (int round = 0; round < rounds; ++round) {
    int status = -1;
    int gate[2];
    fill(part, bytes, -round - 1);
    if (rank == 0) fill(message, bytes, round);
    MPI_Request request = start(message);
    CHECK(pipe(gate) == 0);
    const pid_t child = fork();
    if (child == 0) {
      close(gate[1]);
      const int is_right = read(gate[0], &status, 1) == 0 && holds(part, bytes, -round - 1);
      memset(part, 0, bytes);
      exit(is_right ? 0 : 1);
    }
    memset(part, 0, bytes);  // this would move the parent to new pages, if the child still shared them
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_fence(0, window);
    MPI_Put(message, bytes, MPI_BYTE, 1 - rank, 0, bytes, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    CHECK(close(gate[0]) == 0 && close(gate[1]) == 0 && waitpid(child, &status, 0) == child && status == 0);
    CHECK(holds(part, bytes, round));
  }
  MPI_Win_free(&window);
}

// Rank 0 lets go of freed pages at the latest when it is about to sleep.
static long pinned_kib_after_a_wait(void) {
  if (rank == 1) sleep(1);
  if (rank == 1) MPI_Send(NULL, 0, MPI_BYTE, 0, 2, MPI_COMM_WORLD);
  if (rank == 0) MPI_Recv(NULL, 0, MPI_BYTE, 1, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return kib_of("VmPin");
}

// Rank 0 prints how many KiB it has pinned after a word with each rank, and after long messages and a window whose
// memory it has given back.
static void pinned(int rounds) {
  unsigned char* memory = map_at(NULL);
  for (int round = 0; rank < 2 && round < 4; ++round) transfer(memory, round);
  CHECK(munmap(memory, bytes) == 0);
  for (int other = 1; other < size; ++other) {
    if (rank == 0) MPI_Ssend(NULL, 0, MPI_BYTE, other, 1, MPI_COMM_WORLD);
    if (rank == other) MPI_Recv(NULL, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  const long at_start_kib = pinned_kib_after_a_wait();
  for (int round = 0; rank < 2 && round < rounds; ++round) {
    transfer(memory = map_at(NULL), round);
    CHECK(munmap(memory, bytes) == 0);
  }
  if (size == 2) {
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_create(map_at(NULL), bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_free(&window);
  }
  const long at_end_kib = pinned_kib_after_a_wait();
  if (rank == 0) printf("%ld %ld\n", at_start_kib, at_end_kib);
}

// Rank 1 stays out of MPI, so only the devices can carry out what rank 0 does to its window.
static void absent_target(int length) {
  unsigned char* mine = map_at(NULL);
  unsigned char* part = NULL;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, (void*)&part, &window);
  fill(part, bytes, 1);
  MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) {
    MPI_Get(mine, length, MPI_BYTE, 1, 0, length, MPI_BYTE, window);
    MPI_Win_flush(1, window);
    CHECK(holds(mine, length, 1));
    fill(mine, length, 2);
    MPI_Put(mine, length, MPI_BYTE, 1, bytes - length, length, MPI_BYTE, window);
    MPI_Win_flush(1, window);
    give_sign();
  } else {
    await_sign();
    CHECK(holds(part, bytes - length, 1) && holds(part + bytes - length, length, 2));
  }
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

// Each rank adds one to a counter by get and put, which comes out right only if neither passes a lock or an unlock.
static void count_under_lock(int rounds) {
  int* counter = NULL;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(sizeof *counter, sizeof *counter, MPI_INFO_NULL, MPI_COMM_WORLD, (void*)&counter, &window);
  *counter = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  for (int round = 0; round < rounds; ++round) {
    int value = -1;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Get(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
    MPI_Win_flush(0, window);
    ++value;
    MPI_Put(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
    MPI_Win_unlock(0, window);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) CHECK_EQUAL(*counter, rounds * size);
  MPI_Win_free(&window);
}

int main(int argc, char** argv) {
  const struct part parts[] = {{"remap", remap},   {"read-only", read_only},         {"fork", with_children},
                               {"pinned", pinned}, {"absent-target", absent_target}, {"count", count_under_lock}};
  return play(argc, argv, parts, sizeof parts / sizeof *parts);
}
