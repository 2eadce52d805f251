// What the benchmark's programs share. Each is portable MPI, and checks the data that an operation moves before it
// times it. By hand, as for a profile:
//
//   PROGRAM TEST BYTES [SECONDS]   prints the median of several batches, which together last about SECONDS (0.3)
//
// Without arguments it serves operations.py through named pipes in the working directory, and sleeps between batches:
//
//   orders.RANK -> each rank       TEST BYTES SECONDS   time one batch of about that length; end of file ends the job
//   answers     <- rank 0          FIGURE LINE_NS       and how long a cache line took between the first two ranks
#ifndef MPID_BENCHMARK_H
#define MPID_BENCHMARK_H

#include <fcntl.h>
#include <mpi.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { batch_count = 9, pattern_period = 251 };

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
  return (unsigned char)(1 + ((offset + (31 * (size_t)sender)) % pattern_period));
}

static inline size_t at_most(size_t limit, size_t value) { return value < limit ? value : limit; }

// A buffer only grows, since fresh pages cost more than most tests. It starts where malloc puts a long array in its
// page. Left to malloc, a shorter one would lie wherever each library's own allocations have left room, and the speed
// of a copy varies by a fifth with that.
static inline void make_room(unsigned char** buffer, size_t* room, size_t needed) {
  enum { page_bytes = 4096, offset = 16 };
  if (*room > needed) return;
  if (*buffer) free(*buffer - offset);
  *room = needed + 1;
  void* pages = NULL;
  require(posix_memalign(&pages, page_bytes, offset + *room) == 0, "out of memory");
  *buffer = (unsigned char*)pages + offset;
}

static inline void make_buffers(size_t sent_bytes, size_t received_bytes) {
  static size_t sent_room = 0;
  static size_t received_room = 0;
  make_room(&sent, &sent_room, sent_bytes);
  make_room(&received, &received_room, received_bytes);
  memset(received, 0, received_bytes);
  for (size_t i = 0; i < at_most(pattern_period, sent_bytes); i++) sent[i] = pattern(rank, i);
  for (size_t done = pattern_period; done < sent_bytes; done *= 2) {
    memcpy(sent + done, sent, at_most(done, sent_bytes - done));
  }
}

static inline void make_plain_buffers(void) { make_buffers(bytes, bytes); }

// Whether `received` has, at `at`, what `sender` had at `from`.
static inline bool holds(size_t at, int sender, size_t from, size_t length) {
  const size_t head = at_most(pattern_period, length);
  for (size_t i = 0; i < head; i++) {
    if (received[at + i] != pattern(sender, from + i)) return false;
  }
  return memcmp(received + at, received + at + head, length - head) == 0;
}

// Zeroed memory that all ranks share, without MPI's help.
static inline void* map_shared(size_t length) {
  const int file = open("shared.memory", O_RDWR | O_CREAT, 0600);
  require(file >= 0 && ftruncate(file, (off_t)length) == 0, "cannot make shared.memory");
  void* memory = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  require(memory != MAP_FAILED, "cannot map shared.memory");
  close(file);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) unlink("shared.memory");
  MPI_Barrier(MPI_COMM_WORLD);
  return memory;
}

// The messages that a test of bandwidth has in flight, each with a buffer of its own.
enum { max_window = 64 };
static inline int window_size(void) { return bytes > 32 << 20 ? 2 : (int)at_most(max_window, (64 << 20) / bytes); }

static inline double microseconds(double seconds) { return seconds * 1e6; }
static inline double one_way_microseconds(double seconds) { return microseconds(seconds) / 2; }
static inline double window_gigabytes_per_second(double seconds) { return window_size() * (bytes / seconds) / 1e9; }
static inline double window_millions_per_second(double seconds) { return window_size() / seconds / 1e6; }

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

// Returns how many operations make a batch of about that length.
static inline long begin_test(const struct Test* test, double batch_seconds) {
  test->prepare();
  test->operation();
  require(test->verify(), "wrong data");
  // Sizing the batch is the warm-up too. It must be long enough twice in a row, so that one hiccup does not end this.
  long operations = 1;
  for (int long_enough = 0; long_enough < 2;) {
    const double seconds = time_batch(test, operations);
    if (operations == 1 && seconds > 0.1) break;
    long_enough = seconds < batch_seconds / 1.5 ? 0 : long_enough + 1;
    if (long_enough == 0) operations *= 2;
  }
  return operations;
}

static inline void end_test(const struct Test* test) {
  if (test->finish) test->finish();
}

static inline const struct Test* find_test(const struct Test* test, const char* name) {
  while (test->name && strcmp(test->name, name) != 0) test++;
  require(test->name, "no such test");
  return test;
}

static inline void run_by_hand(const struct Test* test, double budget_seconds) {
  const long operations = begin_test(test, budget_seconds / batch_count);
  double samples[batch_count];
  for (int i = 0; i < batch_count; i++) samples[i] = time_batch(test, operations) / (double)operations;
  qsort(samples, batch_count, sizeof *samples, by_value);
  if (rank == 0) printf("%.4g\n", test->figure(samples[batch_count / 2]));
  end_test(test);
}

// A hypervisor may move the cores at any time, so this is measured beside every batch.
static inline double line_nanoseconds(atomic_long* lines) {
  enum { trips = 200, warm_up = 20, apart = 32 };
  static long number = 0;
  double start = 0;
  for (int trip = -warm_up; trip < trips; trip++) {
    if (trip == 0) start = MPI_Wtime();
    number++;
    if (rank == 0) atomic_store_explicit(&lines[0], number, memory_order_release);
    while (atomic_load(&lines[rank == 0 ? apart : 0]) != number) {
    }
    if (rank == 1) atomic_store_explicit(&lines[apart], number, memory_order_release);
  }
  return (MPI_Wtime() - start) / trips / 2 * 1e9;
}

static inline void serve(const struct Test* tests) {
  atomic_long* lines = map_shared(4096);
  char order[64];
  char last_order[sizeof order] = "";
  (void)snprintf(order, sizeof order, "orders.%d", rank);
  FILE* orders = fopen(order, "r");
  FILE* answers = fopen("answers", "w");
  require(orders && answers, "the arguments are TEST BYTES [SECONDS]");
  const struct Test* test = NULL;
  long operations = 0;
  while (fgets(order, sizeof order, orders)) {
    if (strcmp(order, last_order) != 0) {
      if (test) end_test(test);
      memcpy(last_order, order, sizeof order);
      char* rest = NULL;
      test = find_test(tests, strtok_r(order, " ", &rest));
      bytes = (int)strtol(rest, &rest, 10);
      operations = begin_test(test, strtod(rest, NULL));
    }
    time_batch(test, operations / 4);  // refills the caches, which the other MPIs have used
    const double figure = test->figure(time_batch(test, operations) / (double)operations);
    const double line_ns = size == 2 ? line_nanoseconds(lines) : 0;
    if (rank == 0) require(fprintf(answers, "%g %g\n", figure, line_ns) > 0 && fflush(answers) == 0, "cannot answer");
  }
  if (test) end_test(test);
  require(fclose(orders) == 0 && fclose(answers) == 0, "cannot close the pipes");
}

static inline int run_benchmark(const struct Test* tests, int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  require(size >= 2, "needs at least 2 ranks");
  if (argc < 3) {
    serve(tests);
  } else {
    bytes = (int)strtol(argv[2], NULL, 10);
    require(bytes >= 0, "BYTES is negative");
    run_by_hand(find_test(tests, argv[1]), argc > 3 ? strtod(argv[3], NULL) : 0.3);
  }
  MPI_Finalize();
  return 0;
}

#endif
