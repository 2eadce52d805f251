// What the benchmark's programs share. Each is portable MPI, and is run as
//
//   PROGRAM TEST BYTES [SECONDS]
//
// It checks the data that one operation moves, and then prints one number: the median of several timed batches, which
// together last about SECONDS (default 0.3).
#ifndef MPID_BENCHMARK_H
#define MPID_BENCHMARK_H

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { batch_count = 9 };

struct Test {
  const char* name;  // null ends a table of tests
  void (*prepare)(void);
  void (*operation)(void);
  bool (*verify)(void);
  double (*figure)(double seconds_per_operation);
  void (*finish)(void);  // optional
};

static int rank, size, bytes;
static unsigned char *sent, *received;

static inline void require(bool holds, const char* complaint) {
  if (holds) return;
  (void)fprintf(stderr, "rank %d: %s\n", rank, complaint);
  MPI_Abort(MPI_COMM_WORLD, 1);
  abort();
}

static inline unsigned char pattern(int sender, size_t offset) {
  return (unsigned char)(1 + ((offset + (31 * (size_t)sender)) % 251));
}

static inline void make_buffers(size_t sent_bytes, size_t received_bytes) {
  sent = malloc(sent_bytes + 1);
  received = calloc(received_bytes + 1, 1);
  require(sent && received, "out of memory");
  for (size_t i = 0; i < sent_bytes; i++) sent[i] = pattern(rank, i);
}

static inline void make_plain_buffers(void) { make_buffers(bytes, bytes); }

// Whether `received` has, at `at`, what `sender` had at `from`.
static inline bool holds(size_t at, int sender, size_t from, size_t length) {
  for (size_t i = 0; i < length; i++) {
    if (received[at + i] != pattern(sender, from + i)) return false;
  }
  return true;
}

static inline double microseconds(double seconds) { return seconds * 1e6; }

// The seconds that the slowest rank needs.
static inline double time_batch(const struct Test* test, long operations) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (long i = 0; i < operations; i++) test->operation();
  const double elapsed = MPI_Wtime() - start;
  double slowest = 0;
  MPI_Allreduce(&elapsed, &slowest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return slowest;
}

static inline int by_value(const void* left, const void* right) {
  return (*(const double*)left > *(const double*)right) - (*(const double*)left < *(const double*)right);
}

static inline double median_seconds_per_operation(const struct Test* test, double budget_seconds) {
  // Sizing the batch is the warm-up too. It must be long enough twice in a row, so that one hiccup does not end this.
  long operations = 1;
  for (int long_enough = 0; long_enough < 2;) {
    long_enough = time_batch(test, operations) < budget_seconds / batch_count / 1.5 ? 0 : long_enough + 1;
    if (long_enough == 0) operations *= 2;
  }
  double samples[batch_count];
  for (int i = 0; i < batch_count; i++) samples[i] = time_batch(test, operations) / (double)operations;
  qsort(samples, batch_count, sizeof *samples, by_value);
  return samples[batch_count / 2];
}

static inline int run_benchmark(const struct Test* test, int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  require(argc >= 3, "the arguments are TEST BYTES [SECONDS]");
  while (test->name && strcmp(test->name, argv[1]) != 0) test++;
  require(test->name, "no such test");
  require(size >= 2, "needs at least 2 ranks");
  bytes = (int)strtol(argv[2], NULL, 10);
  require(bytes >= 0 && bytes % 8 == 0, "BYTES must be a multiple of 8");

  test->prepare();
  test->operation();
  require(test->verify(), "wrong data");
  const double seconds = median_seconds_per_operation(test, argc > 3 ? strtod(argv[3], NULL) : 0.3);
  if (rank == 0) printf("%.4g\n", test->figure(seconds));

  if (test->finish) test->finish();
  free(sent);
  free(received);
  MPI_Finalize();
  return 0;
}

#endif
