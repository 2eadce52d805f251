// Each kind of wildcard finds its match past very many that do not fit. Searching those would outlast the test.
// ranks: 2
// variants: none
#include "check.h"

enum { count = 400000 };

static MPI_Request requests[2 * count];
static int values[2 * count], received[2 * count];

static void start_receives(int first, int source, int tag, MPI_Comm comm) {
  for (int i = first; i < first + count; ++i) MPI_Irecv(&received[i], 1, MPI_INT, source, tag, comm, &requests[i]);
}

static void check_received(void) {
  for (int i = 0; i < 2 * count; ++i) CHECK_EQUAL(received[i], i);
  memset(received, -1, sizeof received);
}

static void messages_pass_the_receives_for_another_tag(void) {
  start_receives(0, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD);
  start_receives(count, MPI_ANY_SOURCE, 2, MPI_COMM_WORLD);
  for (int i = count; i < 2 * count; ++i) MPI_Send(&i, 1, MPI_INT, 0, 2, MPI_COMM_WORLD);
  for (int i = 0; i < count; ++i) MPI_Send(&i, 1, MPI_INT, 0, 1, MPI_COMM_WORLD);
  MPI_Waitall(2 * count, requests, MPI_STATUSES_IGNORE);
  check_received();
}

static void receives_pass_the_messages_with_another_tag(void) {
  for (int i = 0; i < 2 * count; ++i) MPI_Isend(&values[i], 1, MPI_INT, 0, i / count, MPI_COMM_WORLD, &requests[i]);
  for (int tag = 1; tag >= 0; --tag) {
    for (int i = tag * count; i < (tag + 1) * count; ++i)
      MPI_Recv(&received[i], 1, MPI_INT, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Waitall(2 * count, requests, MPI_STATUSES_IGNORE);
  check_received();
}

// Rank 1 sends while rank 0's own, earlier messages or receives are in the way.
static void any_tag_passes_another_source(int posts_first) {
  if (rank_in(MPI_COMM_WORLD) == 1) {
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = count; i < 2 * count; ++i) MPI_Send(&i, 1, MPI_INT, 0, 7, MPI_COMM_WORLD);
    return;
  }
  if (posts_first) start_receives(0, 0, MPI_ANY_TAG, MPI_COMM_WORLD);
  for (int i = 0; !posts_first && i < count; ++i) MPI_Isend(&values[i], 1, MPI_INT, 0, 7, MPI_COMM_WORLD, &requests[i]);
  MPI_Barrier(MPI_COMM_WORLD);
  start_receives(count, 1, MPI_ANY_TAG, MPI_COMM_WORLD);
  MPI_Waitall(count, &requests[count], MPI_STATUSES_IGNORE);
  for (int i = 0; i < count; ++i) {
    if (posts_first) MPI_Send(&i, 1, MPI_INT, 0, 7, MPI_COMM_WORLD);
    if (!posts_first) MPI_Recv(&received[i], 1, MPI_INT, 0, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
  check_received();
}

int main(void) {
  MPI_Init(NULL, NULL);
  for (int i = 0; i < 2 * count; ++i) values[i] = i;
  if (rank_in(MPI_COMM_WORLD) == 0) {
    messages_pass_the_receives_for_another_tag();
    receives_pass_the_messages_with_another_tag();
  }
  any_tag_passes_another_source(1);
  any_tag_passes_another_source(0);
  return MPI_Finalize();
}
