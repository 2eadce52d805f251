// `mistakes NAME`, on 2 ranks. A report must have the lines that are marked.
// NOLINTBEGIN(clang-analyzer-*)
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

static int rank;
static int a[8];
static int b[8];
static float reals[8];
static char bytes[1024];
static MPI_Request requests[2];

static void type(void) {
  if (rank == 0) MPI_Send(a, 4, MPI_INT, 1, 0, WORLD);                // here
  if (rank == 1) MPI_Recv(reals, 4, MPI_FLOAT, 0, 0, WORLD, IGNORE);  // here
}

// The second message is the wrong one, and its receive is the first to be waited for.
static void type_of_second(void) {
  if (rank == 0) {
    MPI_Send(reals, 1, MPI_FLOAT, 1, 0, WORLD);
    MPI_Send(a, 1, MPI_INT, 1, 0, WORLD);  // here
  } else {
    MPI_Irecv(reals, 1, MPI_FLOAT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[0]);
    MPI_Irecv(reals + 1, 1, MPI_FLOAT, 0, 0, WORLD, &requests[1]);  // here
    MPI_Wait(&requests[1], IGNORE);
  }
}

static void type_of_probed(void) {
  MPI_Message message;
  if (rank == 0) MPI_Send(a, 1, MPI_INT, 1, 0, WORLD);  // here
  if (rank == 1) MPI_Mprobe(0, 0, WORLD, &message, IGNORE);
  if (rank == 1) MPI_Mrecv(reals, 1, MPI_FLOAT, &message, IGNORE);  // here
}

static void type_of_persistent(void) {
  if (rank == 0) MPI_Send_init(a, 1, MPI_INT, 1, 0, WORLD, requests);
  if (rank == 1) MPI_Recv_init(reals, 1, MPI_FLOAT, 0, 0, WORLD, requests);
  MPI_Start(requests);  // here
  MPI_Wait(requests, IGNORE);
}

static void order_of_members(void) {
  const int lengths[] = {1, 1};
  const MPI_Aint offsets[] = {0, 4};
  const MPI_Datatype members[] = {MPI_INT, MPI_FLOAT, MPI_INT};
  MPI_Datatype pair;
  MPI_Type_create_struct(2, lengths, offsets, members + rank, &pair);
  MPI_Type_commit(&pair);
  MPI_Bcast(bytes, 2, pair, 0, WORLD);  // here
}

static void too_long(void) {
  if (rank == 0) MPI_Send(a, 4, MPI_INT, 1, 0, WORLD);          // here
  if (rank == 1) MPI_Recv(b, 3, MPI_INT, 0, 0, WORLD, IGNORE);  // here
}

static void operation(void) {
  MPI_Allreduce(a, b, 4, MPI_INT, rank == 0 ? MPI_SUM : MPI_MAX, WORLD);  // here
}

static void root(void) {
  MPI_Ibcast(a, 4, MPI_INT, rank, WORLD, requests);  // here
  MPI_Wait(requests, IGNORE);
}

static void order(void) {
  MPI_Comm copy;
  if (rank == 0) MPI_Barrier(WORLD);          // here
  if (rank == 1) MPI_Comm_dup(WORLD, &copy);  // here
}

static void count(void) {
  MPI_Gather(a, 1 + rank, MPI_INT, b, 1, MPI_INT, 0, WORLD);  // here
}

static void block(void) {
  const int ones[] = {1, 1};
  const int counts[] = {1 + rank, 1};
  const int starts[] = {0, 4};
  MPI_Alltoallv(a, ones, starts, MPI_INT, b, counts, starts, MPI_INT, WORLD);  // here
}

static void left_out(void) {
  if (rank == 0) MPI_Ibcast(a, 1, MPI_INT, 0, WORLD, requests);  // here
  if (rank == 0) MPI_Wait(requests, IGNORE);
}

static void changed(void) {
  if (rank == 1) MPI_Recv(b, 4, MPI_INT, 0, 0, WORLD, IGNORE);
  if (rank == 1) return;
  MPI_Isend(a, 4, MPI_INT, 1, 0, WORLD, requests);  // here
  a[3] = 1;
  MPI_Wait(requests, IGNORE);  // here
}

static void overlap(void) {
  MPI_Irecv(b, 4, MPI_INT, 1 - rank, 0, WORLD, requests);  // here
  MPI_Send(b + 3, 4, MPI_INT, 1 - rank, 0, WORLD);         // here
}

static void unreceived(void) {
  MPI_Buffer_attach(bytes, sizeof bytes);
  if (rank == 0) MPI_Bsend(a, 1, MPI_INT, 1, 0, WORLD);  // here
}

static void uncompleted(void) {
  if (rank == 0) MPI_Irecv(b, 1, MPI_INT, 1, 0, WORLD, requests);  // here
}

static void buffering(void) {
  MPI_Send(a, 0, MPI_INT, 1 - rank, 0, WORLD);  // here
  MPI_Recv(b, 0, MPI_INT, 1 - rank, 0, WORLD, IGNORE);
}

static void too_small(void) {
  int two[2] = {0};
  MPI_Bcast(two, 3, MPI_INT, 0, WORLD);  // here
}

static void declared_type(void) {
  MPI_Bcast(reals, 2, MPI_INT, 0, WORLD);  // here
}

static void both_types(void) {
  if (rank == 0) MPI_Send(a, 4, MPI_INT, 1, 0, WORLD);               // here
  if (rank == 1) MPI_Irecv(b, 4, MPI_FLOAT, 0, 0, WORLD, requests);  // here
  if (rank == 1) MPI_Wait(requests, IGNORE);
}

static void pointee(void) {
  long* numbers = calloc(2, sizeof *numbers);
  MPI_Bcast(numbers, 2, MPI_INT, 0, WORLD);  // here
  free(numbers);
}

static void entries_overlap(void) {
  MPI_Datatype twice;
  MPI_Type_vector(2, 1, 0, MPI_INT, &twice);
  MPI_Type_commit(&twice);
  MPI_Bcast(a, 1, twice, 0, WORLD);  // here
}

static MPI_Win new_window(void) {
  MPI_Win window;
  MPI_Win_create(b, sizeof b, sizeof *b, MPI_INFO_NULL, WORLD, &window);
  return window;
}

static void conflict(void) {
  MPI_Win window = new_window();
  MPI_Win_fence(0, window);
  if (rank == 0) MPI_Put(a, 2, MPI_INT, 1, 0, 2, MPI_INT, window);  // here
  if (rank == 1) MPI_Get(a, 2, MPI_INT, 1, 1, 2, MPI_INT, window);  // here
  MPI_Win_fence(0, window);
}

static void conflict_under_lock(void) {
  MPI_Win window = new_window();
  MPI_Win_lock_all(0, window);
  MPI_Put(a, 1, MPI_INT, 1, rank, 1, MPI_INT, window);                  // here
  MPI_Accumulate(a, 1, MPI_INT, 1, rank, 1, MPI_INT, MPI_SUM, window);  // here
}

static void fetched_too_early(void) {
  MPI_Win window = new_window();
  MPI_Win_fence(0, window);
  MPI_Get(a, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, window);  // here
  a[0] = 7;
  MPI_Win_fence(0, window);  // here
}

static void type_of_target(void) {
  MPI_Win window = new_window();
  MPI_Win_fence(0, window);
  MPI_Put(a, 1, MPI_INT, 1 - rank, 0, 1, MPI_FLOAT, window);  // here
}

static void false_assertion(void) {
  MPI_Win window = new_window();
  MPI_Win_fence(0, window);
  MPI_Put(a, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, window);  // here
  MPI_Win_fence(MPI_MODE_NOPRECEDE, window);                // here
}

static void outside_epoch(void) {
  MPI_Put(a, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, new_window());  // here
}

static void* call_barrier(void* unused) {
  MPI_Barrier(WORLD);
  return unused;
}

static void other_thread(void) {
  pthread_t thread = 0;
  pthread_create(&thread, NULL, call_barrier, NULL);
  pthread_join(thread, NULL);
}

// Rank 1 stays away, so that the first barrier lasts until the second begins.
static void threads_in_collectives(void) {
  pthread_t thread = 0;
  if (rank == 1) pause();
  pthread_create(&thread, NULL, call_barrier, NULL);
  MPI_Barrier(WORLD);  // here
}

static void* send_and_stay(void* unused) {
  MPI_Sendrecv(a, 1, MPI_INT, rank, 0, b, 1, MPI_INT, rank, 1, WORLD, IGNORE);
  return unused;
}

static void threads_outlast_mpi(void) {
  pthread_t thread = 0;
  pthread_create(&thread, NULL, send_and_stay, NULL);
  MPI_Recv(&a[1], 1, MPI_INT, rank, 0, WORLD, IGNORE);
  MPI_Finalize();  // here
}

static void* finalize(void* unused) {
  MPI_Finalize();
  return unused;
}

static void threads_swap_roles(void) {
  pthread_t thread = 0;
  pthread_create(&thread, NULL, finalize, NULL);
  pthread_join(thread, NULL);
}

static void unfreed(void) {
  MPI_Datatype type;
  MPI_Comm copy;
  for (int i = 0; i < 3; ++i) MPI_Type_contiguous(2, MPI_INT, &type);  // here
  MPI_Type_free(&type);
  MPI_Comm_dup(WORLD, &copy);  // here
}

// These are found in every job.

static void bad_rank(void) {
  MPI_Send(a, 1, MPI_INT, 5, 0, WORLD);  // here
}

static void null_window(void) {
  MPI_Win window;
  MPI_Win_create(NULL, 8, 1, MPI_INFO_NULL, WORLD, &window);  // here
}

static void open_epoch(void) {
  MPI_Win window = new_window();
  MPI_Win_fence(0, window);
  MPI_Put(a, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, window);
  MPI_Win_free(&window);  // here
}

#if MPI_VERSION >= 4
static void short_partitions(void) {
  if (rank == 0) MPI_Psend_init(a, 1, 2, MPI_INT, 1, 0, WORLD, MPI_INFO_NULL, requests);
  if (rank == 1) MPI_Precv_init(b, 2, 2, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, requests);
  MPI_Start(requests);
  if (rank == 0) MPI_Pready(0, requests[0]);
  MPI_Wait(requests, IGNORE);  // here
}
#endif

static void store_through(volatile int* pointer) {
  *pointer = 1;  // here
}

static void crash(void) {
  if (rank == 1) store_through(NULL);  // here
}

static void* crash_in_thread(void* unused) {
  store_through(unused);  // here
  return unused;
}

static void crashing_thread(void) {
  pthread_t thread = 0;
  if (rank == 1 && pthread_create(&thread, NULL, crash_in_thread, NULL) == 0) pthread_join(thread, NULL);
}

static void overflow(void) {
  if (rank == 1) overflow();  // here
}

static void on_abort(int signal) { _Exit(signal); }

static void own_handler(void) { abort(); }

#define CASE(name) \
  if (strcmp(argv[1], #name) == 0) chosen = name

int main(int argc, char** argv) {
  void (*chosen)(void) = abort;
  CASE(type);
  CASE(type_of_second);
  CASE(type_of_probed);
  CASE(type_of_persistent);
  CASE(order_of_members);
  CASE(too_long);
  CASE(operation);
  CASE(root);
  CASE(order);
  CASE(count);
  CASE(block);
  CASE(left_out);
  CASE(changed);
  CASE(overlap);
  CASE(unreceived);
  CASE(uncompleted);
  CASE(buffering);
  CASE(too_small);
  CASE(declared_type);
  CASE(both_types);
  CASE(false_assertion);
  CASE(pointee);
  CASE(entries_overlap);
  CASE(conflict);
  CASE(conflict_under_lock);
  CASE(fetched_too_early);
  CASE(type_of_target);
  CASE(outside_epoch);
  CASE(other_thread);
  CASE(threads_in_collectives);
  CASE(threads_outlast_mpi);
  CASE(threads_swap_roles);
  CASE(unfreed);
  CASE(bad_rank);
  CASE(null_window);
  CASE(open_epoch);
  CASE(crash);
  CASE(crashing_thread);
  CASE(overflow);
  CASE(own_handler);
#if MPI_VERSION >= 4
  CASE(short_partitions);
#endif
  if (chosen == own_handler) (void)signal(SIGABRT, on_abort);
  int level = MPI_THREAD_MULTIPLE;
  strncmp(argv[1], "threads_", 8) == 0 ? MPI_Init_thread(&argc, &argv, level, &level) : MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  chosen();
  return MPI_Finalize();
}
// NOLINTEND(clang-analyzer-*)
