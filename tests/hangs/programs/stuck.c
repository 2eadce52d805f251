// MPI programs that can never finish, and some that only look like it:  stuck CASE
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { large = 1 << 20, longer_than_a_verdict_us = 3000000 };

static int rank;
static int size;
static char* program;
static char buffer[large];

static int next(void) { return (rank + 1) % size; }
static int previous(void) { return (rank + size - 1) % size; }

static void receive(int source, int tag) {
  MPI_Recv(buffer, 4, MPI_BYTE, source, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
static void send(int target, int tag, int bytes) { MPI_Send(buffer, bytes, MPI_BYTE, target, tag, MPI_COMM_WORLD); }

static void await_file(const char* name) {
  while (access(name, F_OK) != 0) usleep(10000);
}

static void ring(void) { receive(next(), 7); }
static void any_source(void) { receive(MPI_ANY_SOURCE, MPI_ANY_TAG); }
static void probe(void) { MPI_Probe(next(), 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }
static void large_sends(void) { send(next(), 7, large); }
static void synchronous_sends(void) { MPI_Ssend(buffer, 4, MPI_BYTE, next(), 7, MPI_COMM_WORLD); }

static void many_sends(void) {
  for (;;) send(next(), 7, 1024);
}

static void wrong_tag(void) {
  send(next(), 8, 4);
  receive(previous(), 7);
}

static void wrong_communicator(void) {
  MPI_Comm halo = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &halo);
  MPI_Comm_set_name(halo, "halo\033[2J");
  send(next(), 7, 4);
  MPI_Recv(buffer, 4, MPI_BYTE, previous(), 7, halo, MPI_STATUS_IGNORE);
}

static void wait_any(void) {
  MPI_Request requests[2];
  int index = 0;
  MPI_Irecv(buffer, 4, MPI_BYTE, next(), 1, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(buffer + 4, 4, MPI_BYTE, next(), 2, MPI_COMM_WORLD, &requests[1]);
  MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
}

static void other_collectives(void) {
  if (rank == 0) {
    MPI_Bcast(buffer, 4, MPI_BYTE, 1, MPI_COMM_WORLD);
  } else {
    MPI_Gather(buffer, 4, MPI_BYTE, buffer + 4, 4, MPI_BYTE, rank, MPI_COMM_WORLD);
  }
}

static void sends_before_barrier(void) {
  while (rank == 0) send(1, 7, 60000);
  MPI_Barrier(MPI_COMM_WORLD);
}

// The messages of each of these pairs would fit the other's receives.
static void unlike_collectives(void) {
  if (rank == 0) MPI_Allreduce(buffer, buffer + 8, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank != 0) MPI_Allgather(buffer, 1, MPI_INT, buffer + 8, 1, MPI_INT, MPI_COMM_WORLD);
}

static void unlike_in_shared_memory(void) {
  for (int count = 0; count < 100; count++) MPI_Barrier(MPI_COMM_WORLD);
  unlike_collectives();
}

static void unlike_and_gone(void) {
  if (rank == 0) MPI_Scatter(buffer, 1, MPI_INT, buffer + 8, 1, MPI_INT, 0, MPI_COMM_WORLD);
  if (rank != 0) MPI_Bcast(buffer, 1, MPI_INT, 0, MPI_COMM_WORLD);
}

static void unlike_nonblocking(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) MPI_Ibarrier(MPI_COMM_WORLD, &request);
  if (rank != 0) MPI_Ialltoall(buffer, 1, MPI_INT, buffer + 8, 1, MPI_INT, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void unlike_split(void) {
  MPI_Comm part = MPI_COMM_NULL;
  if (rank == 0) MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &part);
  if (rank != 0) MPI_Allgather(buffer, 2, MPI_INT, buffer + 8, 2, MPI_INT, MPI_COMM_WORLD);
}

static void other_roots(void) { MPI_Bcast(buffer, 4, MPI_BYTE, next(), MPI_COMM_WORLD); }

static void other_roots_in_shared_memory(void) {
  for (int count = 0; count < 100; count++) MPI_Barrier(MPI_COMM_WORLD);
  MPI_Bcast(buffer, large, MPI_BYTE, next(), MPI_COMM_WORLD);
}

// After many, barriers meet in shared memory.
static void one_barrier_less(void) {
  for (int count = rank == 0 ? 1 : 0; count < 100; count++) MPI_Barrier(MPI_COMM_WORLD);
}

static void nonblocking_barrier(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) receive(1, 7);
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static MPI_Win make_window(void) {
  MPI_Win window = MPI_WIN_NULL;
  void* base = NULL;
  MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, (void*)&base, &window);
  return window;
}

static void crossed_locks(void) {
  MPI_Win window = make_window();
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next(), 0, window);
  MPI_Put(buffer, 1, MPI_BYTE, next(), 0, 1, MPI_BYTE, window);
  MPI_Win_unlock(next(), window);
}

static void start_without_post(void) {
  MPI_Win window = make_window();
  MPI_Group world = MPI_GROUP_NULL;
  MPI_Group target = MPI_GROUP_NULL;
  const int neighbour = next();
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, 1, &neighbour, &target);
  MPI_Win_start(target, 0, window);
}

static void missing_fence(void) {
  MPI_Win window = make_window();
  if (rank == 0) receive(1, 7);
  MPI_Win_fence(0, window);
}

static void parent_and_child(void) {
  MPI_Comm other = MPI_COMM_NULL;
  char* arguments[] = {"spawn", NULL};
  MPI_Comm_get_parent(&other);
  if (other == MPI_COMM_NULL)
    MPI_Comm_spawn(program, arguments, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other, MPI_ERRCODES_IGNORE);
  MPI_Recv(buffer, 4, MPI_BYTE, 0, 7, other, MPI_STATUS_IGNORE);
}

// Rank 0 leaves, rank 1 waits for it, and the others compute for ever.
static void deserted(void) {
  if (rank == 1) receive(0, 7);
  if (rank > 1) pause();
}

static void* idle(void* unused) {
  pause();
  return unused;
}

static void threads_deserted(void) {
  pthread_t thread = 0;
  pthread_create(&thread, NULL, idle, NULL);
  if (rank != 0) MPI_Barrier(MPI_COMM_WORLD);
}

// The library's own thread, which the long receive starts, is none that could end the wait.
static void threads_helped(void) {
  MPI_Request request;
  MPI_Irecv(buffer, large, MPI_BYTE, next(), 7, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

// Those from here on finish.

static void* send_late(void* unused) {
  usleep(longer_than_a_verdict_us);
  send(next(), 7, 4);
  return unused;
}

static void threads_rescue(void) {
  pthread_t thread = 0;
  pthread_create(&thread, NULL, send_late, NULL);
  receive(previous(), 7);
  pthread_join(thread, NULL);
}

static void* cancel_late(void* request) {
  usleep(longer_than_a_verdict_us);
  MPI_Cancel((MPI_Request*)request);
  return NULL;
}

static void threads_cancel(void) {
  pthread_t thread = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) return;
  MPI_Irecv(buffer, 4, MPI_BYTE, 0, 7, MPI_COMM_WORLD, &request);
  MPI_Request copy = request;
  pthread_create(&thread, NULL, cancel_late, (void*)&copy);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  pthread_join(thread, NULL);
}

// Waits for a client, and then for its message.
static void serve(void) {
  char port[MPI_MAX_PORT_NAME];
  MPI_Comm client = MPI_COMM_NULL;
  MPI_Open_port(MPI_INFO_NULL, port);
  if (rank == 0) puts(port);
  MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &client);
  if (rank == 0) MPI_Recv(buffer, 4, MPI_BYTE, 0, 7, client, MPI_STATUS_IGNORE);
  MPI_Comm_disconnect(&client);
}

static void visit(void) {
  MPI_Comm server = MPI_COMM_NULL;
  usleep(longer_than_a_verdict_us);
  MPI_Comm_connect(getenv("PORT"), MPI_INFO_NULL, 0, MPI_COMM_WORLD, &server);
  usleep(longer_than_a_verdict_us);
  MPI_Send(buffer, 4, MPI_BYTE, 0, 7, server);
  MPI_Comm_disconnect(&server);
}

// Rank 0 works until the file `go` is there, and then sends to the others.
static void slow(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank != 0) {
    MPI_Recv(buffer, large, MPI_BYTE, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return;
  }
  printf("%s %d\n", getenv("MPID_JOB"), getpid());
  await_file("go");
  for (int peer = 1; peer < size; peer++) send(peer, 7, large);
}

static void crash_inside(void) {
  if (rank == 1) MPI_Pack((void*)8, 64, MPI_BYTE, buffer, 64, &(int){0}, MPI_COMM_WORLD);
  receive(1, 7);
}

static void crash_outside(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) abort();
  receive(1, 7);
}

#define CASE(name) {#name, name}
static const struct {
  const char* name;
  void (*run)(void);
} cases[] = {CASE(ring),
             CASE(any_source),
             CASE(probe),
             CASE(large_sends),
             CASE(synchronous_sends),
             CASE(many_sends),
             CASE(wrong_tag),
             CASE(wrong_communicator),
             CASE(wait_any),
             CASE(other_collectives),
             CASE(sends_before_barrier),
             CASE(unlike_collectives),
             CASE(unlike_in_shared_memory),
             CASE(unlike_and_gone),
             CASE(unlike_nonblocking),
             CASE(unlike_split),
             CASE(other_roots),
             CASE(other_roots_in_shared_memory),
             CASE(one_barrier_less),
             CASE(nonblocking_barrier),
             CASE(crossed_locks),
             CASE(start_without_post),
             CASE(missing_fence),
             {"spawn", parent_and_child},
             CASE(deserted),
             CASE(threads_deserted),
             CASE(threads_helped),
             CASE(threads_rescue),
             CASE(threads_cancel),
             CASE(serve),
             CASE(visit),
             CASE(slow),
             CASE(crash_inside),
             CASE(crash_outside)};

int main(int argc, char** argv) {
  int level = 0;
  program = argv[0];
  MPI_Init_thread(&argc, &argv, strncmp(argv[1], "threads", 7) == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    if (strcmp(cases[i].name, argv[1]) != 0) continue;
    cases[i].run();
    return MPI_Finalize();
  }
  return 2;
}
