// What goes on at the same time as a rank's own work, between two ranks. Each prints a median, in microseconds.
//
//   overlap threads N          a round trip, while each of N threads a rank makes them on its own communicator
//   overlap isend BYTES        a receive from a sender that has left MPI
//   overlap iallreduce BYTES   the wait for an allreduce, after both ranks have been outside MPI
#include <pthread.h>

#include "benchmark.h"

enum { trips = 3000, max_threads = 64, absence_us = 50000, trials = 5 };

static int amount;

static void* make_trips(void* argument) {
  MPI_Comm comm = *(MPI_Comm*)argument;
  for (int trip = 0; trip < trips; trip++) {
    int echo = -1;
    if (rank == 1) MPI_Recv(&echo, 1, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
    MPI_Send(&trip, 1, MPI_INT, 1 - rank, 0, comm);
    if (rank == 0) MPI_Recv(&echo, 1, MPI_INT, 1, 0, comm, MPI_STATUS_IGNORE);
    require(echo == trip, "wrong data");
  }
  return NULL;
}

static double time_threads(void) {
  pthread_t threads[max_threads];
  MPI_Comm comms[max_threads];
  const int count = amount;
  require(count <= max_threads, "too many threads");
  for (int i = 0; i < count; i++) MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int i = 0; i < count; i++) require(pthread_create(&threads[i], NULL, make_trips, &comms[i]) == 0, "no thread");
  for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
  const double seconds = MPI_Wtime() - start;
  for (int i = 0; i < count; i++) MPI_Comm_free(&comms[i]);
  return seconds / count / trips;
}

static double time_isend(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  make_buffers(amount, amount);
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  if (rank == 0) MPI_Recv(received, amount, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  const double seconds = MPI_Wtime() - start;
  if (rank == 1) {
    MPI_Isend(sent, amount, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
    usleep(absence_us);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  require(rank == 1 || holds(0, 1, 0, amount), "wrong data");
  return seconds;
}

static double time_iallreduce(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  make_buffers(amount, amount);
  if (rank == 1) memset(sent, 0, amount);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Iallreduce(sent, received, amount / (int)sizeof(long), MPI_LONG, MPI_SUM, MPI_COMM_WORLD, &request);
  usleep(absence_us);
  const double start = MPI_Wtime();
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  const double seconds = MPI_Wtime() - start;
  require(holds(0, 0, 0, amount / sizeof(long) * sizeof(long)), "wrong data");
  return seconds;
}

int main(int argc, char** argv) {
  const bool has_threads = argc == 3 && strcmp(argv[1], "threads") == 0;
  const int wanted = has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  int level = 0;
  MPI_Init_thread(&argc, &argv, wanted, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  require(argc == 3 && size == 2, "it takes 2 ranks, and the arguments threads|isend|iallreduce NUMBER");
  require(level >= wanted, "threads are not supported");
  amount = (int)strtol(argv[2], NULL, 10);
  double (*trial)(void) = strcmp(argv[1], "isend") == 0 ? time_isend : time_iallreduce;
  double samples[trials];
  for (int i = 0; i < trials; i++) samples[i] = has_threads ? time_threads() : trial();
  qsort(samples, trials, sizeof *samples, by_value);
  if (rank == 0) printf("%.4g\n", microseconds(samples[trials / 2]));
  return MPI_Finalize();
}
