// A random MPI program that always finishes, however much its ranks dawdle and are stopped:  correct SEED
// All ranks draw the same numbers, so they follow one plan.
#include <mpi.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { steps = 60, most_bytes = 300000 };

static int rank;
static int size;
static uint64_t state;
static char outgoing[most_bytes];
static char incoming[most_bytes];
static MPI_Win window;
static timer_t stop_timer;
static timer_t continue_timer;

static int below(int limit) {
  state = (state * 6364136223846793005U) + 1442695040888963407U;
  return (int)((state >> 33) % (uint64_t)limit);
}

static int some_bytes(void) { return below(2) ? below(100) : below(most_bytes); }

static timer_t make_timer(int signal) {
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = signal};
  timer_t timer = NULL;
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0) MPI_Abort(MPI_COMM_WORLD, 3);
  return timer;
}

static void set_timer(timer_t timer, int ms) {
  const struct itimerspec when = {.it_value = {ms / 1000, (ms % 1000 * 1000000L) + 1}};
  timer_settime(timer, 0, &when, NULL);
}

// A stop comes a little later, so that it often finds the rank asleep in MPI. Long ones outlast the lead's patience.
static void hinder(int among, int chance_of_long) {
  const int victim = below(among);
  const int ms = below(100) < chance_of_long ? 900 + below(500) : below(20);
  const int stop_after_ms = below(2) ? below(20) : -1;
  const int dawdler = below(among);
  if (rank == victim && stop_after_ms >= 0) {
    set_timer(continue_timer, stop_after_ms + ms + 20);
    set_timer(stop_timer, stop_after_ms);
  }
  if (rank == dawdler) usleep(1000 * (stop_after_ms < 0 ? ms : 25));
}

static void one_message(int from, int to, int tag) {
  const int bytes = some_bytes();
  const int synchronous = below(4) == 0;
  const int source = below(3) ? from : MPI_ANY_SOURCE;
  const int probes = below(4) == 0;
  if (from == to) return;
  if (rank == from) (synchronous ? MPI_Ssend : MPI_Send)(outgoing, bytes, MPI_BYTE, to, tag, MPI_COMM_WORLD);
  if (rank == to && probes) MPI_Probe(source, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == to) MPI_Recv(incoming, bytes, MPI_BYTE, source, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void shift(int tag) {
  const int distance = below(size);
  const int bytes = some_bytes();
  MPI_Request requests[2];
  int index = 0;
  MPI_Irecv(incoming, bytes, MPI_BYTE, (rank + distance) % size, tag, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(outgoing, bytes, MPI_BYTE, (rank + size - distance) % size, tag, MPI_COMM_WORLD, &requests[1]);
  MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
  MPI_Waitall(2, requests, (MPI_Status[2]){0});
}

static void collective(void) {
  const int kind = below(4);
  const int bytes = some_bytes();
  const int root = below(size);
  MPI_Request request = MPI_REQUEST_NULL;
  for (int i = 0; kind == 0 && i < 20; i++) MPI_Barrier(MPI_COMM_WORLD);
  if (kind == 1) MPI_Bcast(incoming, bytes, MPI_BYTE, root, MPI_COMM_WORLD);
  if (kind == 2) MPI_Allreduce(outgoing, incoming, bytes, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
  if (kind == 3) MPI_Ireduce(outgoing, incoming, bytes, MPI_BYTE, MPI_BOR, root, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void contend_for_lock(void) {
  const int target = below(size);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window);
  MPI_Put(outgoing, 8, MPI_BYTE, target, 0, 8, MPI_BYTE, window);
  MPI_Win_flush(target, window);
  hinder(size, 3);
  MPI_Win_unlock(target, window);
}

static void take_step(int step) {
  const int kind = below(10);
  const int from = below(size);
  if (kind < 3) one_message(from, below(size), step);
  if (kind == 3) shift(step);
  if (kind == 4 || kind == 5) collective();
  if (kind == 6) contend_for_lock();
  if (kind > 6) hinder(size, 6);
}

int main(int argc, char** argv) {
  void* base = NULL;
  state = strtoull(argv[1], NULL, 10);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  stop_timer = make_timer(SIGSTOP);
  continue_timer = make_timer(SIGCONT);
  MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, (void*)&base, &window);
  if (rank == 0) puts(getenv("MPID_JOB"));
  for (int step = 0; step < steps; step++) take_step(step);
  MPI_Win_free(&window);

  // The ranks leave one by one, each with a last message that may still be on its way when it is in MPI_Finalize.
  for (int leaver = size - 1; leaver > 0 && rank <= leaver; leaver--) {
    hinder(leaver + 1, 40);
    one_message(leaver, below(leaver), steps + leaver);
  }
  return MPI_Finalize();
}
