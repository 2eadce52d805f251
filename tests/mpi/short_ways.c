// The ways that exist for speed alone change nothing that a program can see.
// ranks: 2
// variants: tcp
#define _GNU_SOURCE
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"

enum { page_bytes = 4096, long_bytes = 192 << 10 };

static int rank;
static _Alignas(page_bytes) unsigned char sent[long_bytes + page_bytes];
static _Alignas(page_bytes) unsigned char received[long_bytes + page_bytes];

// Both ranks draw the same numbers.
static int draw(int below) {
  static unsigned long long state = 1;
  state = (state * 6364136223846793005ULL) + 1442695040888963407ULL;
  return (int)((state >> 33) % (unsigned)below);
}

static void expect(int number, int bytes) {
  MPI_Status status;
  int count = -1;
  CHECK_SUCCESS(MPI_Recv(received, long_bytes, MPI_BYTE, 1 - rank, MPI_ANY_TAG, MPI_COMM_WORLD, &status));
  CHECK_SUCCESS(MPI_Get_count(&status, MPI_BYTE, &count));
  CHECK_EQUAL(status.MPI_TAG, number);
  CHECK_EQUAL(count, bytes);
  CHECK(memcmp(received, sent + (number % 100), bytes) == 0);
}

// A short answer takes another way than the messages before and after it.
static void answers_keep_their_place_among_other_messages(int turns) {
  static const int sizes[] = {0, 1, 8, 8, 8, 32, 33, 600, 5000};
  for (int turn = 0, number = 0; turn < turns; turn++) {
    const int speakers = 1 + draw(3);  // a bit for each rank
    const int count = 1 + draw(6);
    int bytes[6];
    for (int i = 0; i < count; i++) bytes[i] = sizes[draw(sizeof sizes / sizeof *sizes)];
    for (int i = 0; (speakers >> rank & 1) != 0 && i < count; i++) {
      CHECK_SUCCESS(MPI_Send(sent + ((number + i) % 100), bytes[i], MPI_BYTE, 1 - rank, number + i, MPI_COMM_WORLD));
    }
    for (int i = 0; (speakers >> (1 - rank) & 1) != 0 && i < count; i++) expect(number + i, bytes[i]);
    number += count;
  }
}

static void the_end_of_a_burst_arrives_while_its_sender_is_outside_mpi(void) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  CHECK(sigprocmask(SIG_BLOCK, &signals, NULL) == 0);
  int sender = getpid();
  CHECK_SUCCESS(MPI_Bcast(&sender, 1, MPI_INT, 0, MPI_COMM_WORLD));
  CHECK_SUCCESS(MPI_Barrier(MPI_COMM_WORLD));
  for (int number = 0; number < 100; number++) {
    if (rank == 0) CHECK_SUCCESS(MPI_Send(sent + number, 8, MPI_BYTE, 1, number, MPI_COMM_WORLD));
    if (rank == 1) expect(number, 8);
  }
  const struct timespec patience = {.tv_sec = 60};
  CHECK(rank == 0 ? sigtimedwait(&signals, NULL, &patience) == SIGUSR1 : kill(sender, SIGUSR1) == 0);
}

static void data_arrives_whole_at_every_distance_within_a_page(void) {
  static const int sizes[] = {2047, 2048, 2049, 2175, 4097, long_bytes};
  for (int shift = 0; shift < 66; shift++) {
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
      const int peer = shift % 2 == 0 ? rank : 1 - rank;
      unsigned char* into = received + 1 + shift;
      memset(received, 0, sizes[i] + 200);
      CHECK_SUCCESS(MPI_Sendrecv(sent + 2, sizes[i], MPI_BYTE, peer, 0, into, sizes[i], MPI_BYTE, peer, 0,
                                 MPI_COMM_WORLD, MPI_STATUS_IGNORE));
      CHECK(memcmp(into, sent + 2, sizes[i]) == 0 && into[-1] == 0 && into[sizes[i]] == 0);
    }
  }
}

static void a_ranks_inbox_prefers_a_numa_node(void) {
  int policy = 0;
  FILE* maps = syscall(SYS_get_mempolicy, &policy, NULL, 0, NULL, 0) == 0 ? fopen("/proc/self/numa_maps", "r") : NULL;
  if (!maps || policy != 0) {
    puts("NUMA placement is not checked: the kernel hides it, or this process has a policy of its own");
    return;
  }
  int preferring = 0;
  for (char line[1024]; fgets(line, sizeof line, maps);)
    preferring += strstr(line, " prefer:") && strstr(line, "memfd");
  CHECK(preferring > 0 && fclose(maps) == 0);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  rank = rank_in(MPI_COMM_WORLD);
  for (size_t i = 0; i < sizeof sent; i++) sent[i] = (unsigned char)(1 + (i % 251));
  answers_keep_their_place_among_other_messages(40000);  // the reply cell counts positions in 16 bits
  the_end_of_a_burst_arrives_while_its_sender_is_outside_mpi();
  data_arrives_whole_at_every_distance_within_a_page();
  a_ranks_inbox_prefers_a_numa_node();
  return MPI_Finalize();
}
