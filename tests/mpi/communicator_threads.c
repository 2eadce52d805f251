// Threads make and free communicators at the same time, each from its own parent or with its own tag.
// ranks: 3
#include <pthread.h>
#include <stdatomic.h>

#include "members.h"

enum { thread_count = 6, rounds = 30 };

static MPI_Comm parents[thread_count];
static MPI_Group everybody;
static int key;
static atomic_int deletions;

static int count_deletion(MPI_Comm comm, int keyval, void* value, void* extra) {
  CHECK(size_of(comm) == 3 && keyval == key && value != extra);
  ++deletions;
  return MPI_SUCCESS;
}

static void* construct(void* argument) {
  MPI_Comm* parent = argument;
  const int thread = (int)(parent - parents);
  for (int round = 0; round < rounds; ++round) {
    MPI_Comm made[3];
    CHECK_SUCCESS(MPI_Comm_dup(*parent, &made[0]));
    CHECK_SUCCESS(MPI_Comm_split(made[0], 0, round, &made[1]));
    CHECK_SUCCESS(MPI_Comm_create_group(MPI_COMM_WORLD, everybody, thread, &made[2]));
    for (int index = 0; index < 3; ++index) {
      int sum = thread * rounds + round;
      CHECK_SUCCESS(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, made[index]));
      CHECK_EQUAL(sum, 3 * (thread * rounds + round));
      CHECK_SUCCESS(MPI_Comm_free(&made[index]));
    }
  }
  return NULL;
}

int main(int argc, char** argv) {
  pthread_t threads[thread_count];
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  everybody = group_of("201");
  CHECK_SUCCESS(MPI_Comm_create_keyval(MPI_COMM_DUP_FN, count_deletion, &key, NULL));
  for (int thread = 0; thread < thread_count; ++thread) {
    CHECK_SUCCESS(MPI_Comm_dup(MPI_COMM_WORLD, &parents[thread]));
    CHECK_SUCCESS(MPI_Comm_set_attr(parents[thread], key, &parents[thread]));
    CHECK_EQUAL(pthread_create(&threads[thread], NULL, construct, &parents[thread]), 0);
  }
  for (int thread = 0; thread < thread_count; ++thread) CHECK_EQUAL(pthread_join(threads[thread], NULL), 0);
  CHECK_EQUAL(deletions, thread_count * rounds);
  return MPI_Finalize();
}
