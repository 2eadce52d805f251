// Rank 0 sends to rank 1 from one address to one address, while both put other pages there. With a registration of the
// old pages, the wrong bytes would leave, or the right ones be lost.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/rdma/scene.h"

enum { bytes = 1 << 20, read_write = PROT_READ | PROT_WRITE, anonymous = MAP_PRIVATE | MAP_ANONYMOUS };

static unsigned char* map_at(void* address, int flags, int file) {
  void* memory = mmap(address, bytes, read_write, flags, file, 0);
  CHECK(memory != MAP_FAILED && (!address || memory == address));
  return memory;
}

static void pass(unsigned char* memory) {
  if (rank == 0) MPI_Send(memory, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
  if (rank == 1) MPI_Recv(memory, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

// The second time finds the first's registration.
static void transfer(unsigned char* memory) {
  static int seed;
  for (int time = 0; time < 2; ++time) {
    fill(memory, bytes, rank == 0 ? ++seed : -++seed);
    pass(memory);
    CHECK(holds(memory, bytes, seed));
  }
}

static void by_free(int rounds) {
  CHECK(mallopt(M_MMAP_THRESHOLD, bytes));
  for (int round = 0; round < rounds; ++round) {
    unsigned char* memory = malloc(bytes);
    CHECK(memory);
    transfer(memory);
    free(memory);
  }
}

static void by_munmap(int rounds) {
  unsigned char* memory = map_at(NULL, anonymous, -1);
  for (int round = 0; round < rounds; ++round) {
    transfer(memory);
    CHECK(munmap(memory, bytes) == 0);
    map_at(memory, anonymous | MAP_FIXED_NOREPLACE, -1);
  }
}

// Only one page in the middle is new.
static void by_mmap(int rounds) {
  unsigned char* memory = map_at(NULL, anonymous, -1);
  for (int round = 0; round < rounds; ++round) {
    transfer(memory);
    CHECK(mmap(memory + (bytes / 2), 1, read_write, anonymous | MAP_FIXED, -1, 0) != MAP_FAILED);
  }
}

// In turn, other pages move in on top, and ours move away and leave their mapping empty.
static void by_mremap(int rounds) {
  unsigned char* memory = map_at(NULL, anonymous, -1);
  for (int round = 0; round < rounds; ++round) {
    transfer(memory);
    unsigned char* other = map_at(NULL, anonymous, -1);
    const int move = MREMAP_MAYMOVE | MREMAP_FIXED;
    if (round % 2 == 0) CHECK(mremap(other, bytes, bytes, move, memory) == memory);
    if (round % 2 == 1) CHECK(mremap(memory, bytes, bytes, move | MREMAP_DONTUNMAP, other) == other);
  }
}

static void by_madvise(int rounds) {
  unsigned char* memory = map_at(NULL, anonymous, -1);
  for (int round = 0; round < rounds; ++round) {
    transfer(memory);
    if (round % 2 == 0) CHECK(madvise(memory, bytes, MADV_DONTNEED) == 0);
    if (round % 2 == 1) CHECK(madvise(memory, bytes, MADV_FREE) == 0 && madvise(memory, bytes, MADV_PAGEOUT) == 0);
  }
}

static void by_brk(int rounds) {
  CHECK(mallopt(M_MMAP_THRESHOLD, 16 * bytes) && mallopt(M_TRIM_THRESHOLD, 0));
  for (int round = 0; round < rounds; ++round) {
    unsigned char* memory = malloc(bytes);
    CHECK(memory);
    transfer(memory);
    free(memory);
    malloc_trim(0);
  }
}

// The parent writes while a child still has the memory, which would give it new pages if they were shared.
static void by_fork(int rounds) {
  unsigned char* memory = map_at(NULL, anonymous, -1);
  transfer(memory);
  for (int round = 0; round < rounds; ++round) {
    int status = -1;
    int gate[2];
    fill(memory, bytes, 0);
    CHECK(pipe(gate) == 0);
    const pid_t child = fork();
    if (child == 0) {
      close(gate[1]);
      _exit(read(gate[0], &status, 1) == 0 && holds(memory, bytes, 0) && munmap(memory, bytes) == 0 ? 0 : 1);
    }
    transfer(memory);
    CHECK(close(gate[0]) == 0 && close(gate[1]) == 0 && waitpid(child, &status, 0) == child && status == 0);
  }
}

// The kernel tells nobody of this.
static void by_truncate(int rounds) {
  const int file = memfd_create("stale", MFD_CLOEXEC);
  unsigned char* memory = map_at(NULL, rank == 0 ? MAP_SHARED : MAP_PRIVATE, file);
  for (int round = 0; round < rounds; ++round) {
    CHECK(ftruncate(file, 0) == 0 && ftruncate(file, bytes) == 0);
    transfer(memory);
  }
}

// As in a container that forbids userfaultfd.
static void unwatched(int rounds) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_userfaultfd, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
  by_munmap(rounds);
}

static long last_registration(int device) {
  char command[128];
  (void)snprintf(command, sizeof command,
                 "rdma resource show mr dev rxe%d | grep -o 'mrn [0-9]*' | cut -c5- | sort -n | tail -1", device);
  return number_from(command);
}

// Rank 0 prints how many registrations each device of its node has had for that many sends of a new buffer.
static void count(int sends) {
  unsigned char* first = map_at(NULL, anonymous, -1);
  unsigned char* memory = map_at(NULL, anonymous, -1);
  long before[2] = {0};
  for (int round = 0; round < 4; ++round) transfer(first);  // until both ports have their buffers
  for (int device = 0; rank == 0 && device < 2; ++device) before[device] = last_registration(device);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int send = 2; send < sends; ++send) pass(memory);
  transfer(memory);
  for (int device = 0; rank == 0 && device < 2; ++device) printf("%ld\n", last_registration(device) - before[device]);
  MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char** argv) {
  const struct part parts[] = {{"free", by_free},     {"munmap", by_munmap},     {"mmap", by_mmap},
                               {"mremap", by_mremap}, {"madvise", by_madvise},   {"brk", by_brk},
                               {"fork", by_fork},     {"truncate", by_truncate}, {"unwatched", unwatched},
                               {"count", count}};
  return play(argc, argv, parts, sizeof parts / sizeof *parts);
}
