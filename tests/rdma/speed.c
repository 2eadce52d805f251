// What ib_send_lat and ib_read_bw measure, between two ranks. Any MPI builds it.
//
//   speed latency COUNT     the median of half the round trip of 8 bytes, in microseconds
//   speed bandwidth COUNT   of 1 MiB messages, 16 at a time, in MiB/s
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { mebibyte = 1 << 20, window = 16 };
static char messages[window][mebibyte];

static int by_value(const void* one, const void* other) {
  return (*(const double*)one > *(const double*)other) - (*(const double*)one < *(const double*)other);
}

// The processor's counter, which perftest reads too. In some virtual machines MPI_Wtime takes microseconds.
static double ticks(void) {
#ifdef __x86_64__
  return (double)__builtin_ia32_rdtsc();
#else
  return MPI_Wtime();
#endif
}

static double latency(int rank, int count) {
  double* times = calloc(count, sizeof *times);
  if (!times) abort();
  const double start = MPI_Wtime();
  const double start_ticks = ticks();
  double before = start_ticks;
  for (int i = 0; i < count; ++i) {
    if (rank == 1) MPI_Recv(messages, 8, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(messages, 8, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD);
    if (rank == 1) continue;
    const double now = ticks();
    times[i] = now - before;
    before = now;
    MPI_Recv(messages, 8, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  const double tick = (MPI_Wtime() - start) / (ticks() - start_ticks);
  qsort(times, count, sizeof *times, by_value);
  const double median = times[count / 2];
  free(times);
  return median * tick / 2 * 1e6;
}

static double bandwidth(int rank, int count) {
  MPI_Request requests[window];
  int sent = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (; sent < count; sent += window) {
    for (int i = 0; i < window; ++i) {
      if (rank == 0) MPI_Isend(messages[i], mebibyte, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[i]);
      if (rank == 1) MPI_Irecv(messages[i], mebibyte, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &requests[i]);
    }
    MPI_Waitall(window, requests, MPI_STATUSES_IGNORE);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  return sent / (MPI_Wtime() - start);
}

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int count = argc == 3 ? (int)strtol(argv[2], NULL, 10) : 0;
  if (size != 2 || count < 1) {
    (void)fputs("usage, on two ranks: speed latency|bandwidth COUNT\n", stderr);
    return MPI_Abort(MPI_COMM_WORLD, 2);
  }
  double (*measure)(int, int) = strcmp(argv[1], "latency") == 0 ? latency : bandwidth;
  memset(messages, 1, sizeof messages);
  measure(rank, window);
  const double figure = measure(rank, count);
  if (rank == 0) printf("%.2f\n", figure);
  return MPI_Finalize();
}
