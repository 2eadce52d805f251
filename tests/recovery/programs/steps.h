// The steps of survivor.c. Each returns whether all its calls succeeded, and checks the data of those that did.
// All ranks give it the same `number`, from which it takes its sizes, roots and values.
#ifndef MPID_TESTS_STEPS_H
#define MPID_TESTS_STEPS_H

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { most_ranks = 64, most_items = 1 << 16 };

static MPI_Comm team;
static int rank, size;
static int sent[most_items], received[most_items];

static void require(bool holds, const char* what) {
  if (holds) return;
  (void)fprintf(stderr, "survivor: unexpected %s\n", what);
  MPI_Abort(MPI_COMM_WORLD, 3);
}

// Whoever meets an error revokes the team, so that nobody waits for them.
static bool ok(int code) {
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  int kind = code;
  if (code == MPI_SUCCESS) return true;
  MPI_Error_class(code, &kind);
  MPI_Error_string(code, text, &length);
  require(kind == MPIX_ERR_PROC_FAILED || kind == MPIX_ERR_PROC_FAILED_PENDING || kind == MPIX_ERR_REVOKED ||
              kind == MPI_ERR_IN_STATUS,
          text);
  MPIX_Comm_revoke(team);
  return false;
}

static bool all_end(int count, MPI_Request* requests) {
  if (ok(MPI_Waitall(count, requests, MPI_STATUSES_IGNORE))) return true;
  for (int i = 0; i < count; ++i) ok(MPI_Wait(&requests[i], MPI_STATUS_IGNORE));
  return false;
}

static bool all_agree(bool has_succeeded) {
  int flag = has_succeeded;
  return MPIX_Comm_agree(team, &flag) == MPI_SUCCESS && flag;
}

// From one item up to `most`, with short counts as likely as long ones.
static int count_for(unsigned number, int most) { return 1 + (int)((number / 17) % (1U << (number % 17)) % most); }
static int item(unsigned number, int sender, int index) { return (int)(number % 1000) + (sender * 7) + index; }
static int sum_of_items(unsigned number, int index) {
  return (size * item(number, 0, index)) + (7 * size * (size - 1) / 2);
}

static void fill(unsigned number, int count) {
  for (int i = 0; i < count; ++i) sent[i] = item(number, rank, i), received[i] = -1;
}

static bool holds_items(const int* items, unsigned number, int sender, int first, int count) {
  for (int i = 0; i < count; ++i) require(items[i] == item(number, sender, first + i), "item");
  return true;
}

static bool holds_sums(const int* items, unsigned number, int count) {
  for (int i = 0; i < count; ++i) require(items[i] == sum_of_items(number, i), "sum");
  return true;
}

static bool allreduce(unsigned number) {
  const int count = count_for(number, most_items);
  fill(number, count);
  return ok(MPI_Allreduce(sent, received, count, MPI_INT, MPI_SUM, team)) && holds_sums(received, number, count);
}

// So many that they move into shared memory.
static bool short_collectives(unsigned number) {
  for (unsigned round = 0; round < 20; ++round) {
    fill(number + round, 1);
    if (!ok(MPI_Allreduce(sent, received, 1, MPI_INT, MPI_SUM, team))) return false;
    if (!holds_sums(received, number + round, 1) || !ok(MPI_Barrier(team))) return false;
  }
  return true;
}

static bool bcast(unsigned number) {
  const int count = count_for(number, most_items);
  const int root = (int)(number % size);
  fill(number, count);
  return ok(MPI_Bcast(sent, count, MPI_INT, root, team)) && holds_items(sent, number, root, 0, count);
}

static bool alltoall(unsigned number) {
  const int count = count_for(number, most_items / size);
  fill(number, count * size);
  if (!ok(MPI_Alltoall(sent, count, MPI_INT, received, count, MPI_INT, team))) return false;
  for (int from = 0; from < size; ++from)
    holds_items(received + ((size_t)from * count), number, from, rank * count, count);
  return true;
}

static bool iallgather(unsigned number) {
  const int count = count_for(number, most_items / size);
  MPI_Request request = MPI_REQUEST_NULL;
  fill(number, count * size);
  if (!ok(MPI_Iallgather(sent, count, MPI_INT, received, count, MPI_INT, team, &request)) || !all_end(1, &request))
    return false;
  for (int from = 0; from < size; ++from) holds_items(received + ((size_t)from * count), number, from, 0, count);
  return true;
}

static bool persistent_allreduce(unsigned number) {
  const int count = count_for(number, most_items);
  MPI_Request request = MPI_REQUEST_NULL;
  bool is_right = ok(MPI_Allreduce_init(sent, received, count, MPI_INT, MPI_SUM, team, MPI_INFO_NULL, &request));
  for (unsigned round = 0; is_right && round < 3; ++round) {
    fill(number + round, count);
    is_right = ok(MPI_Start(&request)) && all_end(1, &request) && holds_sums(received, number + round, count);
  }
  if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
  return is_right;
}

static bool ring(unsigned number) {
  const int count = count_for(number, most_items);
  const int left = (rank + size - 1) % size;
  fill(number, count);
  return ok(MPI_Sendrecv(sent, count, MPI_INT, (rank + 1) % size, 0, received, count, MPI_INT, left, 0, team,
                         MPI_STATUS_IGNORE)) &&
         holds_items(received, number, left, 0, count);
}

// Many writers meet in one rank's inbox.
static bool flood(unsigned number) {
  enum { messages = 16 };
  const int count = count_for(number, 4096);
  const int root = (int)(number % size);
  fill(number, count);
  if (rank != root) {
    MPI_Request requests[messages];
    for (int i = 0; i < messages; ++i)
      ok((i % 4 ? MPI_Isend : MPI_Issend)(sent, count, MPI_INT, root, 1, team, &requests[i]));
    return all_end(messages, requests);
  }
  for (int i = 0; i < messages * (size - 1); ++i) {
    MPI_Status status;
    if (!ok(MPI_Recv(received, count, MPI_INT, MPI_ANY_SOURCE, 1, team, &status))) return false;
    holds_items(received, number, status.MPI_SOURCE, 0, count);
  }
  return true;
}

static bool split(unsigned number) {
  MPI_Comm half = MPI_COMM_NULL;
  const int one = 1;
  int members = 0;
  const bool is_right = all_agree(ok(MPI_Comm_split(team, rank % 2, (int)(number % 3), &half))) &&
                        ok(MPI_Allreduce(&one, &members, 1, MPI_INT, MPI_SUM, half));
  require(!is_right || members == (size + 1 - (rank % 2)) / 2, "half");
  if (half != MPI_COMM_NULL) MPI_Comm_free(&half);
  return is_right;
}

static bool ishrink(unsigned number) {
  MPI_Comm rest = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  int flag = (int)(number | (1U << (rank % 2)));
  require(MPIX_Comm_ishrink(team, &rest, &request) == MPI_SUCCESS, "start of a shrink");
  require(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS, "end of a shrink");
  require(MPIX_Comm_iagree(rest, &flag, &request) == MPI_SUCCESS, "start of an agreement");
  const bool is_right = ok(MPI_Wait(&request, MPI_STATUS_IGNORE));
  require(((unsigned)flag | 3) == (number | 3), "flag");
  MPI_Comm_free(&rest);
  return is_right;
}

static bool locked_accumulates(unsigned number) {
  const int count = count_for(number, 8192);
  const int target = (int)(number % size);
  int* memory = NULL;
  MPI_Win window = MPI_WIN_NULL;
  fill(number, count);
  if (!ok(MPI_Win_allocate(count * (MPI_Aint)sizeof(int), sizeof(int), MPI_INFO_NULL, team, (void*)&memory, &window)))
    return false;
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  for (int i = 0; i < count; ++i) memory[i] = 0;
  const bool is_right = ok(MPI_Barrier(team)) &&
                        ok(MPI_Win_lock(number % 2 ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, target, 0, window)) &&
                        ok(MPI_Accumulate(sent, count, MPI_INT, target, 0, count, MPI_INT, MPI_SUM, window)) &&
                        ok(MPI_Win_unlock(target, window)) && ok(MPI_Barrier(team)) &&
                        ok(MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window)) &&
                        ok(MPI_Get(received, count, MPI_INT, target, 0, count, MPI_INT, window)) &&
                        ok(MPI_Win_unlock(target, window)) && holds_sums(received, number, count);
  require(MPI_Win_free(&window) == MPI_SUCCESS, "end of a window");
  return is_right;
}

static bool fenced_puts(unsigned number) {
  const int count = count_for(number, most_items);
  MPI_Win window = MPI_WIN_NULL;
  fill(number, count);
  if (!ok(MPI_Win_create(received, sizeof received, sizeof(int), MPI_INFO_NULL, team, &window))) return false;
  MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
  const bool is_right =
      ok(MPI_Win_fence(0, window)) && ok(MPI_Put(sent, count, MPI_INT, (rank + 1) % size, 0, count, MPI_INT, window)) &&
      ok(MPI_Win_fence(0, window)) && holds_items(received, number, (rank + size - 1) % size, 0, count);
  require(MPI_Win_free(&window) == MPI_SUCCESS, "end of a window");
  return is_right;
}

static const char* file_name;  // or null

static bool shared_file(unsigned number) {
  const int count = count_for(number, 1024);
  const int next = (rank + 1) % size;
  const MPI_Offset bytes = count * (MPI_Offset)sizeof(int);
  MPI_File file = MPI_FILE_NULL;
  if (file_name == NULL) return true;
  fill(number, count);
  if (!ok(MPI_File_open(team, file_name, MPI_MODE_RDWR | MPI_MODE_CREATE, MPI_INFO_NULL, &file))) return false;
  const bool is_right =
      ok(number % 2 ? MPI_File_write_ordered(file, sent, count, MPI_INT, MPI_STATUS_IGNORE)
                    : MPI_File_write_at_all(file, rank * bytes, sent, count, MPI_INT, MPI_STATUS_IGNORE)) &&
      ok(MPI_Barrier(team)) &&
      ok(MPI_File_read_at_all(file, next * bytes, received, count, MPI_INT, MPI_STATUS_IGNORE)) &&
      holds_items(received, number, next, 0, count) &&
      ok(MPI_File_read_shared(file, received, 1, MPI_INT, MPI_STATUS_IGNORE));
  return ok(MPI_File_close(&file)) && is_right;
}

static bool (*const steps[])(unsigned) = {
    allreduce, short_collectives,  bcast,       alltoall,   iallgather, persistent_allreduce, ring, flood, split,
    ishrink,   locked_accumulates, fenced_puts, shared_file};

#endif
