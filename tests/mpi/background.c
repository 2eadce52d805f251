// An operation that rank 0 has started goes on while that rank is outside MPI.
//
// ranks: 2
// variants: tcp unhelped
#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "scratch_files.h"

#define WORLD MPI_COMM_WORLD

enum { many = 500000, patience_ms = 100000 };

static int rank;
static int values[many];
static atomic_int* reached;  // by rank, in a file that both map

static void map_counters(void) {
  char path[path_capacity];
  scratch_path(WORLD, "counters", path);
  const int file = open(path, O_RDWR | O_CREAT, 0600);
  CHECK(file >= 0 && ftruncate(file, 2 * sizeof *reached) == 0);
  reached = mmap(NULL, 2 * sizeof *reached, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  CHECK(reached != MAP_FAILED && close(file) == 0);
}

// A barrier without MPI. Rank 1 does all its part of an operation between two of these.
static void meet(void) {
  const int count = ++reached[rank];
  for (int naps = 0; reached[1 - rank] < count; ++naps) CHECK(naps < patience_ms && usleep(1000) == 0);
}

static void fill(int count) {
  for (int i = 0; i < count; ++i) values[i] = rank == 0 ? i : 0;
}

static void check_filled(int count) {
  for (int i = 0; i < count; ++i) CHECK_EQUAL(values[i], i);
}

// The text after `key` in the status of the library's thread, or null if there is none.
static const char* helper_status(const char* key) {
  static char status[4096];
  const char* found = NULL;
  DIR* threads = opendir("/proc/self/task");
  CHECK(threads != NULL);
  for (const struct dirent* each = NULL; found == NULL && (each = readdir(threads)) != NULL;) {
    (void)snprintf(status, sizeof status, "/proc/self/task/%s/status", each->d_name);
    const int file = open(status, O_RDONLY);
    memset(status, 0, sizeof status);
    if (file < 0) continue;
    if (read(file, status, sizeof status - 1) > 0 && strstr(status, "mpi-progress")) found = strstr(status, key);
    close(file);
  }
  closedir(threads);
  return found != NULL ? found + strlen(key) : NULL;
}

static int has_one_thread(void) {
  struct stat threads;
  CHECK(stat("/proc/self/task", &threads) == 0);
  return threads.st_nlink == 3;
}

static void blocking_calls_and_short_receives_start_no_thread(void) {
  const int had_one_thread = has_one_thread();
  int token = 0;
  MPI_Request request;
  MPI_Irecv(&token, 1, MPI_INT, 1 - rank, 0, WORLD, &request);
  MPI_Sendrecv_replace(values, many, MPI_INT, 1 - rank, 1, 1 - rank, 1, WORLD, MPI_STATUS_IGNORE);
  MPI_Allreduce(MPI_IN_PLACE, values, many, MPI_INT, MPI_SUM, WORLD);
  MPI_Ssend(&rank, 1, MPI_INT, 1 - rank, 0, WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK_EQUAL(has_one_thread(), had_one_thread);
}

static void the_setting_keeps_the_thread_away(void) {
  const int had_one_thread = has_one_thread();
  MPI_Request request;
  MPI_Iallreduce(MPI_IN_PLACE, values, many, MPI_INT, MPI_SUM, WORLD, &request);
  CHECK_EQUAL(has_one_thread(), had_one_thread);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void receive_from_absent_sender(int count, MPI_Request* request) {
  meet();
  if (rank == 1) MPI_Recv(values, count, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
  meet();
  MPI_Wait(request, MPI_STATUS_IGNORE);
}

static void sends_go_on(int count) {
  static char room[sizeof values + MPI_BSEND_OVERHEAD];
  int (*const starts[])(const void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*) = {MPI_Isend, MPI_Issend,
                                                                                             MPI_Ibsend, MPI_Send_init};
  MPI_Buffer_attach(room, sizeof room);
  for (int way = 0; way < 4; ++way) {
    MPI_Request request = MPI_REQUEST_NULL;
    fill(count);
    if (rank == 0) starts[way](values, count, MPI_INT, 1, 0, WORLD, &request);
    if (rank == 0 && starts[way] == MPI_Send_init) MPI_Start(&request);
    receive_from_absent_sender(count, &request);
    if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
    check_filled(count);
  }
  void* detached = NULL;
  MPI_Buffer_detach((void*)&detached, &count);
}

static void a_send_with_gaps_goes_on(void) {
  MPI_Datatype every_other;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Type_vector(many / 2, 1, 2, MPI_INT, &every_other);
  MPI_Type_commit(&every_other);
  fill(many);
  if (rank == 0) MPI_Isend(values, 1, every_other, 1, 0, WORLD, &request);
  MPI_Type_free(&every_other);
  receive_from_absent_sender(many / 2, &request);
  for (int i = 0; rank == 1 && i < many / 2; ++i) CHECK_EQUAL(values[i], 2 * i);
}

static void more_short_sends_than_fit_go_on(void) {
  enum { count = 1000, each = many / count };
  static MPI_Request requests[count];
  fill(many);
  for (long i = 0; rank == 0 && i < count; ++i) MPI_Isend(&values[i * each], each, MPI_INT, 1, 0, WORLD, &requests[i]);
  meet();
  for (long i = 0; rank == 1 && i < count; ++i)
    MPI_Recv(&values[i * each], each, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
  meet();
  if (rank == 0) MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
  check_filled(many);
}

static void a_long_receive_goes_on(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  for (int i = 0; i < many; ++i) values[i] = rank * i;
  if (rank == 0) MPI_Irecv(values, many, MPI_INT, 1, 0, WORLD, &request);
  meet();
  if (rank == 1) MPI_Send(values, many, MPI_INT, 0, 0, WORLD);
  meet();
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  check_filled(many);
}

// Both ranks have started their parts.
static void finish_without_rank_0(MPI_Request* request) {
  meet();
  if (rank == 1) MPI_Wait(request, MPI_STATUS_IGNORE);
  meet();
  MPI_Wait(request, MPI_STATUS_IGNORE);
}

static void collectives_go_on(void) {
  MPI_Request request;
  fill(many);
  MPI_Iallreduce(MPI_IN_PLACE, values, many, MPI_INT, MPI_SUM, WORLD, &request);
  finish_without_rank_0(&request);
  check_filled(many);

  MPI_Allreduce_init(MPI_IN_PLACE, values, many, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &request);
  for (int round = 0; round < 3; ++round) {
    fill(many);
    MPI_Start(&request);
    finish_without_rank_0(&request);
    check_filled(many);
  }
  MPI_Request_free(&request);
}

static pthread_t main_thread;

// NOLINTNEXTLINE(readability-non-const-parameter): the type is MPI's
static void add_in_main_thread(void* in, void* inout, int* count, MPI_Datatype* type) {
  CHECK(pthread_equal(pthread_self(), main_thread) && *type == MPI_INT);
  for (int i = 0; i < *count; ++i) ((int*)inout)[i] += ((int*)in)[i];
}

// The reduction's message comes before the end of the send, so the helper has seen it by then.
static void a_users_operation_is_left_to_the_program(void) {
  MPI_Op add;
  MPI_Request reduction = MPI_REQUEST_NULL;
  MPI_Request send = MPI_REQUEST_NULL;
  int sum = rank + 1;
  main_thread = pthread_self();
  MPI_Op_create(add_in_main_thread, 1, &add);
  if (rank == 0) MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, add, WORLD, &reduction);
  if (rank == 0) MPI_Issend(values, 1, MPI_INT, 1, 0, WORLD, &send);
  meet();
  if (rank == 1) MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, add, WORLD, &reduction);
  receive_from_absent_sender(1, &send);
  MPI_Wait(&reduction, MPI_STATUS_IGNORE);
  CHECK_EQUAL(sum, 3);
  MPI_Op_free(&add);
}

static void a_child_can_ask_for_its_rank(void) {
  const pid_t child = fork();
  if (child == 0) _Exit(rank_in(WORLD) + 10);
  int status = 0;
  CHECK(waitpid(child, &status, 0) == child);
  CHECK_EQUAL(WEXITSTATUS(status), rank + 10);
}

static void a_window_is_served(void) {
  MPI_Win window;
  const int one = 1;
  int before = -1;
  fill(many);
  MPI_Win_create(values, sizeof values, sizeof *values, MPI_INFO_NULL, WORLD, &window);
  meet();
  if (rank == 1) {
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Get(values, many, MPI_INT, 0, 0, many, MPI_INT, window);
    MPI_Win_flush(0, window);
    MPI_Accumulate(&one, 1, MPI_INT, 0, 5, 1, MPI_INT, MPI_SUM, window);
    MPI_Fetch_and_op(&one, &before, MPI_INT, 0, 5, MPI_SUM, window);
    MPI_Win_unlock(0, window);
    check_filled(many);
    CHECK_EQUAL(before, 6);
  }
  meet();
  a_child_can_ask_for_its_rank();
  MPI_Win_free(&window);
  if (rank == 0) CHECK_EQUAL(values[5], 7);
}

static void the_shared_pointer_is_served(void) {
  MPI_File file = open_scratch_file(WORLD, "shared");
  MPI_Offset position = 0;
  meet();
  if (rank == 1) CHECK_SUCCESS(MPI_File_write_shared(file, values, 3, MPI_INT, MPI_STATUS_IGNORE));
  meet();
  CHECK_SUCCESS(MPI_File_get_position_shared(file, &position));
  CHECK_EQUAL(position, 3 * sizeof(int));
  CHECK_SUCCESS(MPI_File_close(&file));
}

static void file_accesses_go_on(void) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_File file = open_scratch_file(WORLD, "accesses");
  fill(many);
  if (rank == 0) CHECK_SUCCESS(MPI_File_iwrite_at(file, 0, values, many, MPI_INT, &request));
  for (int naps = 0; rank == 1 && file_size(file) < (MPI_Offset)sizeof values; ++naps) {
    CHECK(naps < patience_ms && usleep(1000) == 0);
  }
  meet();
  CHECK_SUCCESS(MPI_Wait(&request, MPI_STATUS_IGNORE));
  settle(file);

  view_records(file, 1, MPI_INT, "native");
  CHECK_SUCCESS(MPI_File_iread_all(file, values, many / 2, MPI_INT, &request));
  finish_without_rank_0(&request);
  for (int i = 0; i < many / 2; ++i) CHECK_EQUAL(values[i], (2 * i) + rank);
  CHECK_SUCCESS(MPI_File_close(&file));
}

static void the_helper_takes_no_signal(void) {
  const char* blocked = helper_status("SigBlk:");
  CHECK(blocked != NULL);
  const int signals[] = {SIGINT, SIGTERM, SIGALRM, SIGCHLD, SIGUSR1, SIGPROF};
  for (int i = 0; i < 6; ++i) CHECK(strtoull(blocked, NULL, 16) >> (signals[i] - 1) & 1);
}

int main(void) {
  MPI_Init(NULL, NULL);
  rank = rank_in(WORLD);
  map_counters();
  blocking_calls_and_short_receives_start_no_thread();
  if (getenv("TEST_UNHELPED")) {
    the_setting_keeps_the_thread_away();
    return MPI_Finalize();
  }
  const int counts[] = {1, 4000, 17000, many};
  for (int i = 0; i < 4; ++i) sends_go_on(counts[i]);
  a_send_with_gaps_goes_on();
  more_short_sends_than_fit_go_on();
  a_long_receive_goes_on();
  collectives_go_on();
  a_users_operation_is_left_to_the_program();
  a_window_is_served();
  the_shared_pointer_is_served();
  file_accesses_go_on();
  if (rank == 0) the_helper_takes_no_signal();
  return MPI_Finalize();
}
