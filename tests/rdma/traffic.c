// Patterns of messages that show how a transport buffers, holds back and waits.
#include <time.h>

#include "tests/rdma/scene.h"

#define RETRIES "awk '{sum += $1} END {print sum}' /sys/class/infiniband/*/ports/1/hw_counters/send_rnr_err"

enum { mebibyte = 1 << 20 };
static unsigned char out[mebibyte];
static unsigned char in[mebibyte];

static void pass_on(int bytes, int seed) {
  fill(out, bytes, seed + rank);
  const int previous = (rank + size - 1) % size;
  MPI_Sendrecv(out, bytes, MPI_BYTE, (rank + 1) % size, 0, in, bytes, MPI_BYTE, previous, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  CHECK(holds(in, bytes, seed + previous));
}

// Short and long messages go round, also while their connections change from TCP to verbs.
static void ring(int rounds) {
  for (int round = 0; round < rounds; ++round) pass_on(round % 10 == 9 ? mebibyte : round * 977 % 20000, round);
}

static void for_ever(int bytes) {
  for (int round = 0;; ++round) {
    pass_on(bytes, round);
    if (round == 50 && rank == 0) puts("ready");
    if (round >= 50) usleep(10000);
  }
}

// Many short ones, with no answer to wait for: some are on their way over TCP when the first come over verbs.
static void burst(int count) {
  for (int number = 0; number < count; ++number) {
    int found = 0;
    int got = -1;
    if (rank == 0) {
      MPI_Send(&number, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
      MPI_Iprobe(1, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    } else {
      MPI_Recv(&got, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      CHECK_EQUAL(got, number);
    }
  }
}

static void head_to_head(int bytes) {
  MPI_Send(out, bytes, MPI_BYTE, rank ^ 1, 0, MPI_COMM_WORLD);
  MPI_Recv(in, bytes, MPI_BYTE, rank ^ 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

// Rank 1 stays out of MPI until rank 0 has sent its first message.
static void first_send(int bytes) {
  if (rank == 0) {
    MPI_Send(out, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    give_sign();
  } else {
    await_sign();
    MPI_Recv(in, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
}

// Rank 1 stays out of MPI while rank 0 starts more sends to it than any queue holds, and then talks to rank 2.
static void absent_receiver(int further_seconds) {
  enum { count = 1000, bytes = 1000 };
  static MPI_Request requests[count];
  MPI_Alltoall(out, 1, MPI_BYTE, in, 1, MPI_BYTE, MPI_COMM_WORLD);
  for (int i = 0; rank == 0 && i < count; ++i) MPI_Isend(out, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[i]);
  for (int i = 0; rank != 1 && i < 50; ++i) {
    MPI_Sendrecv(out, 50000, MPI_BYTE, 2 - rank, 1, in, 50000, MPI_BYTE, 2 - rank, 1, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
  }
  if (rank == 2) give_sign();
  if (rank == 1) await_sign();
  if (rank == 1) sleep(further_seconds);
  for (int i = 0; rank == 1 && i < count; ++i) MPI_Recv(in, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 0) MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

// Rank 0 looks for another message for a while, and only then receives. It prints by how many KiB it has grown.
static void flood(int count) {
  enum { ints = 8192 };
  static int message[ints];
  int found = 0;
  const long before_kib = kib_of("VmHWM");
  for (; rank != 0 && message[0] < count; ++message[0]) MPI_Send(message, ints, MPI_INT, 0, 0, MPI_COMM_WORLD);
  if (rank != 0) return;
  for (const double end = MPI_Wtime() + 10; MPI_Wtime() < end; usleep(1000)) {
    MPI_Iprobe(MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  }
  for (int i = 0; i < count * (size - 1); ++i) {
    MPI_Recv(message, ints, MPI_INT, 1 + (i / count), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK_EQUAL(message[0], i % count);
  }
  printf("%ld\n", kib_of("VmHWM") - before_kib);
}

// All ranks send 64 KiB to rank 0 at once, which is busy for a while. After each round it prints how often its devices
// have had to tell a sender to try again.
static void incast(int rounds) {
  enum { bytes = 64 << 10 };
  fill(out, bytes, rank);
  for (int round = -1; round < rounds; ++round) {
    const long before = rank == 0 ? number_from(RETRIES) : 0;
    const int length = round < 0 ? 1 : bytes;  // at first they only connect
    if (rank != 0) {
      MPI_Recv(in, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      MPI_Send(out, length, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
      continue;
    }
    for (int sender = 1; sender < size; ++sender) MPI_Send(out, 0, MPI_BYTE, sender, 0, MPI_COMM_WORLD);
    sleep(1);
    for (int sender = 1; sender < size; ++sender) {
      MPI_Recv(in, bytes, MPI_BYTE, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      CHECK(holds(in, length, sender));
    }
    if (round >= 0) printf("%ld\n", number_from(RETRIES) - before);
  }
}

// Rank 0 broadcasts its input to ranks that are slow. Each prints its sum, and by how many KiB it has grown.
static void feed(int delay_microseconds) {
  struct {
    size_t length;
    unsigned char bytes[2040];
  } block = {0};
  unsigned long sum = 0;
  const long before_kib = kib_of("VmHWM");
  do {
    if (rank == 0) block.length = feof(stdin) || ferror(stdin) ? 0 : fread(block.bytes, 1, sizeof block.bytes, stdin);
    MPI_Bcast(&block, sizeof block, MPI_BYTE, 0, MPI_COMM_WORLD);
    for (size_t i = 0; i < block.length; ++i) sum += block.bytes[i];
    if (rank != 0) usleep(delay_microseconds);
  } while (block.length > 0);
  printf("%lu %ld\n", sum, kib_of("VmHWM") - before_kib);
}

static int by_value(const void* one, const void* other) { return *(const double*)one < *(const double*)other ? -1 : 1; }

// Rank 1 waits for messages that come far apart. They print the median time that it took to answer, and the share of
// the time that it spent on a CPU.
static void doze(int pause_milliseconds) {
  enum { rounds = 9 };
  double delays[rounds];
  ring(20);
  const double start = MPI_Wtime();
  const clock_t used = clock();
  for (int round = 0; round < rounds; ++round) {
    if (rank == 0) usleep(pause_milliseconds * 1000);
    const double asked = MPI_Wtime();
    if (rank == 0) MPI_Send(out, 1, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    MPI_Recv(in, 1, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1) MPI_Send(out, 1, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    delays[round] = MPI_Wtime() - asked;
  }
  qsort(delays, rounds, sizeof *delays, by_value);
  if (rank == 0) printf("delay %f\n", delays[rounds / 2]);
  if (rank == 1) printf("busy %f\n", (double)(clock() - used) / CLOCKS_PER_SEC / (MPI_Wtime() - start));
}

int main(int argc, char** argv) {
  const struct part parts[] = {{"ring", ring},
                               {"for-ever", for_ever},
                               {"burst", burst},
                               {"head-to-head", head_to_head},
                               {"first-send", first_send},
                               {"absent-receiver", absent_receiver},
                               {"flood", flood},
                               {"incast", incast},
                               {"feed", feed},
                               {"doze", doze}};
  return play(argc, argv, parts, sizeof parts / sizeof *parts);
}
