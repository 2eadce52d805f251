// Correct programs with something for a profile to find: `uneven NAME`.
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

enum { rounds = 10, delay_us = 100000, message_bytes = 3000 };

static int rank;
static int size;
static char out[message_bytes];
static char in[2][message_bytes];

static void late_at_collective(void) {
  int sum = 0;
  for (int round = 0; round < rounds; ++round) {
    if (rank == 2) usleep(delay_us);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, WORLD);  // here
  }
}

static void late_sender(void) {
  MPI_Request requests[2];
  if (rank == 2) usleep(rounds * delay_us);
  if (rank == 1 || rank == 2) MPI_Send(out, message_bytes, MPI_BYTE, 0, 0, WORLD);
  if (rank != 0) return;
  for (int i = 0; i < 2; ++i) MPI_Irecv(in[i], message_bytes, MPI_BYTE, i + 1, 0, WORLD, &requests[i]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);  // here
}

static void ring(void) {
  const int next = (rank + 1) % size;
  const int previous = (rank + size - 1) % size;
  for (int round = 0; round < rounds; ++round) {
    MPI_Sendrecv(out, message_bytes, MPI_BYTE, next, 0, in[0], message_bytes, MPI_BYTE, previous, 0, WORLD, IGNORE);
    usleep(delay_us / 10);
  }
}

static void many_calls(void) {
  for (int round = 0; round < 600000; ++round) MPI_Comm_size(WORLD, &size);
}

static void stuck(void) {
  MPI_Barrier(WORLD);
  if (rank == 0) puts("ready");
  if (rank == 1) pause();
  MPI_Recv(in[0], 1, MPI_BYTE, 1, 0, WORLD, IGNORE);  // here
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  if (strcmp(argv[1], "late_at_collective") == 0) late_at_collective();
  if (strcmp(argv[1], "late_sender") == 0) late_sender();
  if (strcmp(argv[1], "ring") == 0) ring();
  if (strcmp(argv[1], "many_calls") == 0) many_calls();
  if (strcmp(argv[1], "stuck") == 0) stuck();
  return MPI_Finalize();
}
