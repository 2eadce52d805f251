// Eight threads of each rank share one core. Some loop on MPI_Test, some block, some duplicate their communicators, and
// one waits throughout for a message that comes last. None may starve.
// ranks: 1 2
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>

#include "check.h"

enum { workers = 7, rounds = 100 };

static int rank, next, previous;
static MPI_Comm comms[workers];

static void* work(void* own) {
  const int kind = (int)((MPI_Comm*)own - comms) % 3;
  int is_main = 1;
  CHECK_SUCCESS(MPI_Is_thread_main(&is_main));
  CHECK(!is_main);
  for (int round = 0; round < rounds; ++round) {
    MPI_Comm comm = *(MPI_Comm*)own;
    MPI_Request requests[2];
    int in = -1, done = 0, out = rank + round;
    if (kind == 2) MPI_Comm_dup(comm, &comm);
    MPI_Irecv(&in, 1, MPI_INT, previous, 0, comm, &requests[0]);
    MPI_Issend(&out, 1, MPI_INT, next, 0, comm, &requests[1]);
    while (kind == 0 && !done) MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK_EQUAL(in, previous + round);
    if (kind == 2) MPI_Comm_free(&comm);
  }
  return NULL;
}

static void* wait_for_the_end(void* in) {
  MPI_Recv(in, 1, MPI_INT, rank, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return NULL;
}

static void stay_on_one_core(void) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  CHECK_EQUAL(sched_setaffinity(0, sizeof one, &one), 0);
}

int main(void) {
  int provided = 0, is_main = 0, last = 0;
  CHECK_SUCCESS(MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided));
  CHECK_EQUAL(provided, MPI_THREAD_MULTIPLE);
  MPI_Is_thread_main(&is_main);
  CHECK(is_main);
  const int size = size_of(MPI_COMM_WORLD);
  rank = rank_in(MPI_COMM_WORLD);
  next = (rank + 1) % size;
  previous = (rank + size - 1) % size;
  stay_on_one_core();

  pthread_t waiter, threads[workers];
  pthread_create(&waiter, NULL, wait_for_the_end, &last);
  for (int i = 0; i < workers; ++i) MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
  for (int i = 0; i < workers; ++i) pthread_create(&threads[i], NULL, work, &comms[i]);
  for (int i = 0; i < workers; ++i) pthread_join(threads[i], NULL);
  MPI_Send(&size, 1, MPI_INT, rank, 1, MPI_COMM_WORLD);
  pthread_join(waiter, NULL);
  CHECK_EQUAL(last, size);
  return MPI_Finalize();
}
