// Making and freeing windows, asking about them, and using them wrongly.
//
// ranks: 1 3
#include <stdint.h>
#include <sys/resource.h>

#include "check.h"

static int rank;
static int size;
static int right;

static void check_hint(MPI_Win window, const char* key, const char* expected) {
  MPI_Info info;
  char value[64] = "";
  int length = sizeof value;
  int found = 0;
  CHECK_SUCCESS(MPI_Win_get_info(window, &info));
  CHECK_SUCCESS(MPI_Info_get_string(info, key, &length, value, &found));
  CHECK_TEXT(value, expected);
  CHECK_SUCCESS(MPI_Info_free(&info));
}

// Rank r has r ints. They are all on one node, even if they talk by TCP.
static void the_parts_of_a_shared_window_lie_in_a_row(void) {
  int* own;
  int* first;
  MPI_Aint bytes;
  MPI_Aint wide_unit;
  int unit;
  MPI_Win window;
  CHECK_SUCCESS(
      MPI_Win_allocate_shared_c(rank * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, (void*)&own, &window));
  for (int index = 0; index < rank; ++index) own[index] = rank;
  CHECK_SUCCESS(MPI_Win_fence(0, window));
  CHECK_SUCCESS(MPI_Win_shared_query_c(window, MPI_PROC_NULL, &bytes, &wide_unit, (void*)&first));
  CHECK(bytes == (size > 1 ? (MPI_Aint)sizeof(int) : 0) && wide_unit == sizeof(int));
  for (int other = 1; other < size; ++other) {
    int* part;
    CHECK_SUCCESS(MPI_Win_shared_query(window, other, &bytes, &unit, (void*)&part));
    CHECK(part == first + (other * (other - 1) / 2) && bytes == other * (MPI_Aint)sizeof(int) && unit == sizeof(int));
    CHECK_EQUAL(part[other - 1], other);
  }
  check_hint(window, "alloc_shared_noncontig", "false");
  CHECK_SUCCESS(MPI_Win_free(&window));
}

static void hints_are_taken_and_can_be_read_back(void) {
  MPI_Info info;
  MPI_Win window;
  char* own;
  CHECK_SUCCESS(MPI_Info_create(&info));
  CHECK_SUCCESS(MPI_Info_set(info, "alloc_shared_noncontig", "true"));
  CHECK_SUCCESS(MPI_Info_set(info, "unheard_of", "1"));
  CHECK_SUCCESS(MPI_Win_allocate_shared(rank == 1 ? 0 : 3, 1, info, MPI_COMM_WORLD, (void*)&own, &window));
  CHECK((own == NULL) == (rank == 1) && (uintptr_t)own % 4096 == 0);
  check_hint(window, "alloc_shared_noncontig", "true");
  check_hint(window, "unheard_of", "");
  check_hint(window, "accumulate_ordering", "rar,raw,war,waw");
  CHECK_SUCCESS(MPI_Info_set(info, "accumulate_ordering", "none"));
  CHECK_SUCCESS(MPI_Win_set_info(window, info));
  check_hint(window, "accumulate_ordering", "none");
  CHECK_SUCCESS(MPI_Info_free(&info));
  CHECK_SUCCESS(MPI_Win_free(&window));
}

// One rank may write no file, not even one in memory.
static void an_allocated_window_works_where_its_memory_cannot_be_shared(void) {
  struct rlimit before;
  CHECK_EQUAL(getrlimit(RLIMIT_FSIZE, &before), 0);
  const struct rlimit none = {0, before.rlim_max};
  if (rank == size - 1) CHECK_EQUAL(setrlimit(RLIMIT_FSIZE, &none), 0);
  int* own;
  MPI_Win window;
  const int outcome = MPI_Win_allocate_c(sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, (void*)&own, &window);
  CHECK_EQUAL(setrlimit(RLIMIT_FSIZE, &before), 0);
  CHECK_SUCCESS(outcome);
  CHECK_SUCCESS(MPI_Win_fence(0, window));
  CHECK_SUCCESS(MPI_Put(&right, 1, MPI_INT, right, 0, 1, MPI_INT, window));
  CHECK_SUCCESS(MPI_Win_fence(0, window));
  CHECK_EQUAL(*own, rank);
  CHECK_SUCCESS(MPI_Win_free(&window));
}

static void bad_windows_are_refused(void) {
  MPI_Win window;
  void* own;
  CHECK_ERROR(MPI_Win_create(&rank, -1, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window), MPI_ERR_SIZE);
  CHECK_ERROR(MPI_Win_create(&rank, 4, 0, MPI_INFO_NULL, MPI_COMM_WORLD, &window), MPI_ERR_DISP);
  CHECK_ERROR(MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_NULL, &window), MPI_ERR_COMM);
  CHECK_ERROR(MPI_Win_fence(0, MPI_WIN_NULL), MPI_ERR_WIN);
  // All ranks hear of it, though only one asks for too much.
  const MPI_Aint bytes = rank == 0 ? INTPTR_MAX : 8;
  CHECK_ERROR(MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, (void*)&own, &window), MPI_ERR_NO_MEM);
  CHECK_ERROR(MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, (void*)&own, &window), MPI_ERR_NO_MEM);
}

static void calls_outside_their_epoch_are_refused(MPI_Win window) {
  int value = 0;
  CHECK_ERROR(MPI_Get(&value, 1, MPI_INT, right, 0, 1, MPI_INT, window), MPI_ERR_RMA_SYNC);
  CHECK_ERROR(MPI_Win_unlock(right, window), MPI_ERR_RMA_SYNC);
  CHECK_ERROR(MPI_Win_unlock_all(window), MPI_ERR_RMA_SYNC);
  CHECK_ERROR(MPI_Win_flush(right, window), MPI_ERR_RMA_SYNC);
  CHECK_ERROR(MPI_Win_flush_all(window), MPI_ERR_RMA_SYNC);
  CHECK_ERROR(MPI_Win_complete(window), MPI_ERR_RMA_SYNC);
  CHECK_ERROR(MPI_Win_wait(window), MPI_ERR_RMA_SYNC);
  CHECK_ERROR(MPI_Win_test(window, &value), MPI_ERR_RMA_SYNC);
  CHECK_ERROR(MPI_Win_lock(-7, right, 0, window), MPI_ERR_LOCKTYPE);
  CHECK_ERROR(MPI_Win_lock_all(MPI_MODE_NOPUT, window), MPI_ERR_ASSERT);
  CHECK_SUCCESS(MPI_Win_lock(MPI_LOCK_SHARED, right, 0, window));
  CHECK_ERROR(MPI_Win_lock(MPI_LOCK_SHARED, right, 0, window), MPI_ERR_RMA_SYNC);
  CHECK_ERROR(MPI_Win_lock_all(0, window), MPI_ERR_RMA_SYNC);
  CHECK_ERROR(MPI_Win_start(MPI_GROUP_EMPTY, 0, window), MPI_ERR_RMA_SYNC);
  CHECK_ERROR(MPI_Win_fence(0, window), MPI_ERR_RMA_SYNC);
  CHECK_ERROR(MPI_Win_free(&window), MPI_ERR_RMA_SYNC);
  CHECK_SUCCESS(MPI_Win_unlock(right, window));
}

// The window has two ints.
static void bad_accesses_are_refused(MPI_Win window) {
  int values[3] = {9, 9, 9};
  CHECK_SUCCESS(MPI_Win_lock_all(0, window));
  CHECK_SUCCESS(MPI_Put(values, 3, MPI_INT, MPI_PROC_NULL, 0, 3, MPI_INT, window));
  CHECK_ERROR(MPI_Put(values, 1, MPI_INT, size, 0, 1, MPI_INT, window), MPI_ERR_RANK);
  CHECK_ERROR(MPI_Put(values, 1, MPI_INT, right, -1, 1, MPI_INT, window), MPI_ERR_DISP);
  CHECK_ERROR(MPI_Put(values, 2, MPI_INT, right, 1, 2, MPI_INT, window), MPI_ERR_RMA_RANGE);
  CHECK_ERROR(MPI_Put(values, 1, MPI_INT, right, INTPTR_MAX, 1, MPI_INT, window), MPI_ERR_RMA_RANGE);
  CHECK_ERROR(MPI_Put(values, 2, MPI_INT, right, 0, 1, MPI_INT, window), MPI_ERR_TRUNCATE);
  CHECK_ERROR(MPI_Get(values, 1, MPI_INT, right, 0, 2, MPI_INT, window), MPI_ERR_TRUNCATE);
  CHECK_ERROR(MPI_Get(values, 1, MPI_INT, right, 0, -1, MPI_INT, window), MPI_ERR_COUNT);
  CHECK_ERROR(MPI_Rget(values, 1, MPI_INT, right, 0, 1, MPI_INT, window, NULL), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Accumulate(values, 1, MPI_FLOAT, right, 0, 1, MPI_INT, MPI_SUM, window), MPI_ERR_TYPE);
  CHECK_ERROR(MPI_Accumulate(values, 1, MPI_INT, right, 0, 1, MPI_INT, MPI_MAXLOC, window), MPI_ERR_OP);
  CHECK_ERROR(MPI_Compare_and_swap(values, values + 1, values + 2, MPI_FLOAT, right, 0, window), MPI_ERR_TYPE);
  CHECK_ERROR(MPI_Win_attach(window, values, sizeof values), MPI_ERR_RMA_FLAVOR);
  CHECK_SUCCESS(MPI_Win_unlock_all(window));
}

static void misuse_is_refused_and_writes_nothing(void) {
  int memory[4] = {0};
  MPI_Win window;
  CHECK_SUCCESS(MPI_Win_create_c(memory + 1, 2 * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window));
  CHECK_SUCCESS(MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN));
  calls_outside_their_epoch_are_refused(window);
  bad_accesses_are_refused(window);
  CHECK_SUCCESS(MPI_Win_free(&window));
  for (int index = 0; index < 4; ++index) CHECK_EQUAL(memory[index], 0);
}

// The error comes at once, or when the epoch ends.
static int put_and_unlock(MPI_Win window, MPI_Aint address, int count, MPI_Datatype type) {
  static const int values[2] = {5, 6};
  CHECK_SUCCESS(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, right, 0, window));
  const int of_put = MPI_Put(values, 2, MPI_INT, right, address, count, type, window);
  const int of_unlock = MPI_Win_unlock(right, window);
  return of_put != MPI_SUCCESS ? of_put : of_unlock;
}

static void a_dynamic_window_opens_only_what_is_attached(void) {
  int memory[3] = {0};
  MPI_Aint address;
  MPI_Datatype ends;
  MPI_Win window;
  CHECK_SUCCESS(MPI_Type_vector(2, 1, 2, MPI_INT, &ends));
  CHECK_SUCCESS(MPI_Type_commit(&ends));
  CHECK_SUCCESS(MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window));
  CHECK_SUCCESS(MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN));
  CHECK_SUCCESS(MPI_Win_attach(window, &memory[0], sizeof(int)));
  CHECK_SUCCESS(MPI_Win_attach(window, &memory[2], sizeof(int)));
  CHECK_ERROR(MPI_Win_attach(window, &memory[1], 2 * sizeof(int)), MPI_ERR_RMA_ATTACH);
  CHECK_ERROR(MPI_Win_detach(window, &memory[1]), MPI_ERR_BASE);
  CHECK_SUCCESS(MPI_Get_address(memory, &address));
  CHECK_SUCCESS(MPI_Sendrecv_replace(&address, 1, MPI_AINT, (rank + size - 1) % size, 0, right, 0, MPI_COMM_WORLD,
                                     MPI_STATUS_IGNORE));
  CHECK_SUCCESS(put_and_unlock(window, address, 1, ends));
  CHECK_ERROR(put_and_unlock(window, address, 2, MPI_INT), MPI_ERR_RMA_RANGE);
  CHECK_SUCCESS(MPI_Barrier(MPI_COMM_WORLD));
  CHECK(memory[0] == 5 && memory[1] == 0 && memory[2] == 6);
  CHECK_SUCCESS(MPI_Win_detach(window, &memory[2]));
  CHECK_SUCCESS(MPI_Barrier(MPI_COMM_WORLD));
  CHECK_ERROR(put_and_unlock(window, address, 1, ends), MPI_ERR_RMA_RANGE);
  CHECK_SUCCESS(MPI_Win_free(&window));
  CHECK_SUCCESS(MPI_Type_free(&ends));
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  return_errors();
  rank = rank_in(MPI_COMM_WORLD);
  size = size_of(MPI_COMM_WORLD);
  right = (rank + 1) % size;
  the_parts_of_a_shared_window_lie_in_a_row();
  hints_are_taken_and_can_be_read_back();
  an_allocated_window_works_where_its_memory_cannot_be_shared();
  bad_windows_are_refused();
  misuse_is_refused_and_writes_nothing();
  a_dynamic_window_opens_only_what_is_attached();
  MPI_Finalize();
}
