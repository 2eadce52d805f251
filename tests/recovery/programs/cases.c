// One death at a known moment: `cases NAME`, on 4 ranks. The last rank is the victim. Each survivor prints "ok".
#include <signal.h>
#include <unistd.h>

#include "tests/mpi/check.h"

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

enum { victim = 3, long_bytes = 1 << 20 };

static int rank;
static char** arguments;
static char long_message[long_bytes];

static void victim_dies(void) {
  if (rank == victim) (void)raise(SIGKILL);
}

static int count_in(MPI_Group group) {
  int count = -1;
  MPI_Group_size(group, &count);
  MPI_Group_free(&group);
  return count;
}

static int failed_in(MPI_Comm comm) {
  MPI_Group group;
  CHECK_SUCCESS(MPIX_Comm_get_failed(comm, &group));
  return count_in(group);
}

static void await_loss(void) {
  victim_dies();
  while (failed_in(WORLD) == 0) usleep(100);
}

static void sends_and_receives(void) {
  int value = 7;
  MPI_Request pending[2];
  if (rank == victim) MPI_Send(&value, 1, MPI_INT, 0, 0, WORLD);
  if (rank == 1) MPI_Isend(long_message, long_bytes, MPI_BYTE, victim, 0, WORLD, &pending[0]);
  if (rank == 1) MPI_Irecv(&value, 1, MPI_INT, victim, 0, WORLD, &pending[1]);
  MPI_Barrier(WORLD);
  await_loss();
  if (rank == 0) {
    value = 0;
    CHECK_SUCCESS(MPI_Recv(&value, 1, MPI_INT, victim, 0, WORLD, IGNORE));
    CHECK_EQUAL(value, 7);
  }
  for (int i = 0; rank == 1 && i < 2; ++i) CHECK_ERROR(MPI_Wait(&pending[i], IGNORE), MPIX_ERR_PROC_FAILED);
  CHECK_ERROR(MPI_Recv(&value, 1, MPI_INT, victim, 0, WORLD, IGNORE), MPIX_ERR_PROC_FAILED);
  CHECK_ERROR(MPI_Ssend(&value, 1, MPI_INT, victim, 0, WORLD), MPIX_ERR_PROC_FAILED);
  CHECK_ERROR(MPI_Probe(victim, 0, WORLD, IGNORE), MPIX_ERR_PROC_FAILED);
  CHECK_SUCCESS(
      MPI_Sendrecv(&rank, 1, MPI_INT, (rank + 1) % 3, 1, &value, 1, MPI_INT, (rank + 2) % 3, 1, WORLD, IGNORE));
  CHECK_EQUAL(value, (rank + 2) % 3);
}

static void wildcards(void) {
  int value = -1;
  int acknowledged = -1;
  MPI_Request request;
  MPI_Group group;
  MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, rank, WORLD, &request);
  victim_dies();
  CHECK_ERROR(MPI_Wait(&request, IGNORE), MPIX_ERR_PROC_FAILED_PENDING);
  CHECK(request != MPI_REQUEST_NULL);
  CHECK_ERROR(MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 9, WORLD, IGNORE), MPIX_ERR_PROC_FAILED);
  CHECK_SUCCESS(MPIX_Comm_failure_get_acked(WORLD, &group));
  CHECK_EQUAL(count_in(group), 0);
  CHECK_SUCCESS(rank == 0 ? MPIX_Comm_failure_ack(WORLD) : MPIX_Comm_ack_failed(WORLD, 4, &acknowledged));
  CHECK_SUCCESS(MPIX_Comm_ack_failed(WORLD, 0, &acknowledged));
  CHECK_EQUAL(acknowledged, 1);
  CHECK_SUCCESS(MPIX_Comm_failure_get_acked(WORLD, &group));
  CHECK_EQUAL(count_in(group), 1);
  CHECK_SUCCESS(MPIX_Comm_agree(WORLD, &acknowledged));
  CHECK_SUCCESS(MPI_Send(&rank, 1, MPI_INT, (rank + 1) % 3, (rank + 1) % 3, WORLD));
  CHECK_SUCCESS(MPI_Wait(&request, IGNORE));
  CHECK_EQUAL(value, (rank + 2) % 3);
}

static void agreement(void) {
  int flag = ~(1 << rank);
  int acknowledged = 0;
  MPI_Request request;
  CHECK_SUCCESS(MPIX_Comm_agree(WORLD, &flag));
  CHECK_EQUAL(flag, ~15);
  victim_dies();
  for (int acknowledgers = 0; acknowledgers <= 3; ++acknowledgers) {
    if (rank < acknowledgers) MPIX_Comm_ack_failed(WORLD, 1, &acknowledged);
    flag = ~(1 << rank);
    CHECK_SUCCESS(MPIX_Comm_iagree(WORLD, &flag, &request));
    CHECK_ERROR(MPI_Wait(&request, IGNORE), acknowledgers < 3 ? MPIX_ERR_PROC_FAILED : MPI_SUCCESS);
    CHECK_EQUAL(flag, ~7);
    CHECK_EQUAL(failed_in(WORLD), 1);
  }
}

// Nobody revokes, and rank 2 stays away.
static void collectives(void) {
  int sum = 0;
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Request request;
  for (int i = 0; i < 100; ++i) MPI_Barrier(WORLD);
  victim_dies();
  if (rank != 2) {
    CHECK_ERROR(MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, WORLD), MPIX_ERR_PROC_FAILED);
    CHECK_ERROR(MPI_Bcast(long_message, long_bytes, MPI_BYTE, 2, WORLD), MPIX_ERR_PROC_FAILED);
    CHECK_SUCCESS(MPI_Ibarrier(WORLD, &request));
    CHECK_ERROR(MPI_Wait(&request, IGNORE), MPIX_ERR_PROC_FAILED);
    CHECK_ERROR(MPI_Comm_dup(WORLD, &comm), MPIX_ERR_PROC_FAILED);
    CHECK_ERROR(MPI_Comm_split(WORLD, 0, 0, &comm), MPIX_ERR_PROC_FAILED);
  }
  CHECK_SUCCESS(MPIX_Comm_shrink(WORLD, &comm));
  CHECK_EQUAL(rank_in(comm), rank);
  CHECK_SUCCESS(MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm));
  CHECK_EQUAL(sum, 3);
}

// Nobody dies.
static void revocation(void) {
  int flag = 1;
  MPI_Comm comm;
  MPI_Comm again;
  MPI_Comm_dup(WORLD, &comm);
  CHECK_SUCCESS(MPIX_Comm_is_revoked(comm, &flag));
  CHECK(!flag);
  MPI_Barrier(WORLD);
  if (rank == 0) CHECK_SUCCESS(MPIX_Comm_revoke(comm));
  if (rank == 1) CHECK_ERROR(MPI_Recv(&flag, 1, MPI_INT, 0, 0, comm, IGNORE), MPIX_ERR_REVOKED);
  if (rank == 2) CHECK_ERROR(MPI_Send(long_message, long_bytes, MPI_BYTE, 0, 0, comm), MPIX_ERR_REVOKED);
  if (rank == 3) CHECK_ERROR(MPI_Probe(MPI_ANY_SOURCE, 5, comm, IGNORE), MPIX_ERR_REVOKED);
  CHECK_SUCCESS(MPIX_Comm_is_revoked(comm, &flag));
  CHECK(flag);
  CHECK_ERROR(MPI_Barrier(comm), MPIX_ERR_REVOKED);
  CHECK_ERROR(MPI_Send(&flag, 1, MPI_INT, 0, 0, comm), MPIX_ERR_REVOKED);
  CHECK_ERROR(MPI_Send(&flag, 1, MPI_INT, MPI_PROC_NULL, 0, comm), MPIX_ERR_REVOKED);
  CHECK_ERROR(MPI_Recv(&flag, 1, MPI_INT, MPI_PROC_NULL, 0, comm, IGNORE), MPIX_ERR_REVOKED);
  CHECK_SUCCESS(MPI_Barrier(WORLD));
  CHECK_SUCCESS(MPIX_Comm_agree(comm, &flag));
  CHECK_SUCCESS(MPIX_Comm_shrink(comm, &again));
  CHECK_EQUAL(size_of(again), 4);
  CHECK_SUCCESS(MPI_Barrier(again));
  CHECK_SUCCESS(MPI_Comm_free(&comm));
}

static void retries(void) {
  int code = MPI_SUCCESS;
  await_loss();
  CHECK_ERROR(MPIX_Comm_agree(WORLD, &code), MPIX_ERR_PROC_FAILED);
  if (rank == 0) usleep(500000);  // the others' calls then fail without waiting
  if (rank == 0) MPIX_Comm_revoke(WORLD);
  while (code != MPIX_ERR_REVOKED) MPI_Error_class(MPI_Barrier(WORLD), &code);
}

static void two_groups(void) {
  MPI_Comm half;
  MPI_Comm inter;
  MPI_Comm rest;
  int flag = ~(1 << rank);
  int others = 0;
  MPI_Comm_split(WORLD, rank / 2, 0, &half);
  MPI_Intercomm_create(half, 0, WORLD, rank < 2 ? 2 : 0, 0, &inter);
  MPIX_Comm_agree(WORLD, &others);
  victim_dies();
  CHECK_ERROR(MPI_Barrier(inter), MPIX_ERR_PROC_FAILED);
  CHECK_ERROR(MPIX_Comm_agree(inter, &flag), MPIX_ERR_PROC_FAILED);
  CHECK_EQUAL(flag, rank < 2 ? ~4 : ~3);
  CHECK_SUCCESS(MPIX_Comm_shrink(inter, &rest));
  CHECK_SUCCESS(MPI_Allreduce(&rank, &others, 1, MPI_INT, MPI_SUM, rest));
  CHECK_EQUAL(others, rank < 2 ? 2 : 1);
}

static void partitions(void) {
  MPI_Request request;
  victim_dies();
  CHECK_SUCCESS(MPI_Precv_init(long_message, 2, 8, MPI_BYTE, victim, 0, WORLD, MPI_INFO_NULL, &request));
  CHECK_SUCCESS(MPI_Start(&request));
  CHECK_ERROR(MPI_Wait(&request, IGNORE), MPIX_ERR_PROC_FAILED);
  CHECK_SUCCESS(MPI_Request_free(&request));
}

static MPI_Win new_window(void) {
  int* memory = NULL;
  MPI_Win window;
  CHECK_SUCCESS(MPI_Win_allocate(64, 4, MPI_INFO_NULL, WORLD, (void*)&memory, &window));
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  return window;
}

static void meet(void) {
  int flag = 1;
  CHECK_SUCCESS(MPIX_Comm_agree(WORLD, &flag));
}

// A lock on a rank of another node is taken when it is first needed.
static void held_lock(void) {
  int value = 0;
  MPI_Win window = new_window();
  if (rank == victim) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Get(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
    MPI_Win_flush(0, window);
  }
  meet();
  victim_dies();
  int code = MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
  if (code == MPI_SUCCESS) code = MPI_Get(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
  if (code == MPI_SUCCESS) code = MPI_Win_unlock(0, window);
  CHECK_ERROR(code, MPIX_ERR_PROC_FAILED);
  CHECK_SUCCESS(MPI_Win_free(&window));
}

static void active_targets(void) {
  const int victims[] = {victim};
  MPI_Win window = new_window();
  MPI_Group all;
  MPI_Group group;
  MPI_Comm_group(WORLD, &all);
  MPI_Group_incl(all, 1, victims, &group);
  if (rank == 0) CHECK_SUCCESS(MPI_Win_post(group, 0, window));
  meet();
  victim_dies();
  if (rank == 0) CHECK_ERROR(MPI_Win_wait(window), MPIX_ERR_PROC_FAILED);
  if (rank == 1) CHECK_ERROR(MPI_Win_start(group, 0, window), MPIX_ERR_PROC_FAILED);
  if (rank == 2) CHECK_ERROR(MPI_Win_fence(0, window), MPIX_ERR_PROC_FAILED);
  CHECK_SUCCESS(MPI_Win_free(&window));
}

static void files(void) {
  MPI_File file;
  int value = -1;
  CHECK_SUCCESS(MPI_File_open(WORLD, "data", MPI_MODE_RDWR | MPI_MODE_CREATE, MPI_INFO_NULL, &file));
  meet();
  victim_dies();
  CHECK_ERROR(MPI_File_write_ordered(file, &rank, 1, MPI_INT, IGNORE), MPIX_ERR_PROC_FAILED);
  CHECK_ERROR(MPI_File_set_size(file, 0), MPIX_ERR_PROC_FAILED);
  CHECK_SUCCESS(MPI_File_write_at(file, 4L * rank, &rank, 1, MPI_INT, IGNORE));
  CHECK_SUCCESS(MPI_File_read_at(file, 4L * rank, &value, 1, MPI_INT, IGNORE));
  CHECK_EQUAL(value, rank);
  CHECK_ERROR(MPI_File_close(&file), MPIX_ERR_PROC_FAILED);
  CHECK(file == MPI_FILE_NULL);
  CHECK_ERROR(MPI_File_open(WORLD, "data", MPI_MODE_RDWR, MPI_INFO_NULL, &file), MPIX_ERR_PROC_FAILED);
}

// Only the child gets a handle for the duplicate.
static void half_made_connection(void) {
  MPI_Comm parents;
  MPI_Comm inter;
  MPI_Comm all;
  MPI_Comm copy;
  MPI_Request request;
  MPI_Comm_get_parent(&parents);
  inter = parents;
  if (parents == MPI_COMM_NULL)
    MPI_Comm_spawn(arguments[0], arguments + 1, 1, MPI_INFO_NULL, 0, WORLD, &inter, MPI_ERRCODES_IGNORE);
  MPI_Intercomm_merge(inter, 0, &all);
  MPI_Comm_set_errhandler(all, MPI_ERRORS_RETURN);
  if (parents != MPI_COMM_NULL) {
    CHECK_SUCCESS(MPI_Comm_idup(all, &copy, &request));
    MPI_Barrier(inter);
    CHECK_ERROR(MPI_Wait(&request, IGNORE), MPIX_ERR_REVOKED);
  } else {
    MPI_Barrier(inter);
    MPIX_Comm_revoke(all);
  }
}

static void abort_self(void) {
  if (rank == victim) MPI_Abort(MPI_COMM_SELF, 5);
  CHECK_ERROR(MPI_Barrier(WORLD), MPIX_ERR_PROC_FAILED);
}

static void abort_world(void) {
  if (rank == victim) MPI_Abort(WORLD, 5);
  pause();
}

static void fatal_handler(void) {
  MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
  victim_dies();
  MPI_Barrier(WORLD);
}

static void deadlock(void) {
  await_loss();
  puts("lost");
  if (rank == 0) (void)getchar();
  MPI_Recv(long_message, 1, MPI_BYTE, (rank + 1) % 3, 0, WORLD, IGNORE);
}

static void attribute(void) {
  int* value = NULL;
  int is_set = 0;
  CHECK_SUCCESS(MPI_Comm_get_attr(WORLD, MPI_FT, (void*)&value, &is_set));
  CHECK(is_set);
  if (rank == 0) printf("MPI_FT %d\n", *value);
}

#define CASE(name) \
  if (strcmp(argv[1], #name) == 0) chosen = name

int main(int argc, char** argv) {
  void (*chosen)(void) = NULL;
  CASE(sends_and_receives);
  CASE(wildcards);
  CASE(agreement);
  CASE(collectives);
  CASE(revocation);
  CASE(retries);
  CASE(two_groups);
  CASE(partitions);
  CASE(held_lock);
  CASE(active_targets);
  CASE(files);
  CASE(victim_dies);
  CASE(await_loss);
  CASE(half_made_connection);
  CASE(abort_self);
  CASE(abort_world);
  CASE(fatal_handler);
  CASE(deadlock);
  CASE(attribute);
  CHECK(chosen != NULL);
  arguments = argv;
  MPI_Init(&argc, &argv);
  return_errors();
  rank = rank_in(WORLD);
  chosen();
  CHECK_SUCCESS(MPI_Finalize());
  puts("ok");
  return 0;
}
