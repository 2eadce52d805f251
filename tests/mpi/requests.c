// Completing, restarting, cancelling and freeing requests, and the requests that users define.
// ranks: 1 3
#include "check.h"

#define WORLD MPI_COMM_WORLD

static int rank, next, previous;
static int (*const send_modes[])(const void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*) = {
    MPI_Isend, MPI_Issend, MPI_Ibsend};

static int was_cancelled(const MPI_Status* status) {
  int cancelled = -1;
  MPI_Test_cancelled(status, &cancelled);
  return cancelled;
}

// Posts a null request and two receives, with the tags 1 and 2.
static void post_three(MPI_Request requests[3], int in[3]) {
  requests[0] = MPI_REQUEST_NULL;
  for (int i = 1; i < 3; ++i) MPI_Irecv(&in[i], 1, MPI_INT, previous, i, WORLD, &requests[i]);
}

static void send_tag(int tag) {
  MPI_Barrier(WORLD);
  MPI_Send(&tag, 1, MPI_INT, next, tag, WORLD);
}

static void waits_report_only_what_is_done(void) {
  MPI_Request requests[3];
  MPI_Status statuses[3];
  int in[3] = {0}, index = -1, count = -1, indices[3];
  post_three(requests, in);
  send_tag(2);
  CHECK_SUCCESS(MPI_Waitany(3, requests, &index, &statuses[0]));
  CHECK(index == 2 && in[2] == 2 && statuses[0].MPI_TAG == 2 && requests[2] == MPI_REQUEST_NULL);
  send_tag(1);
  CHECK_SUCCESS(MPI_Waitsome(3, requests, &count, indices, statuses));
  CHECK(count == 1 && indices[0] == 1 && statuses[0].MPI_TAG == 1);

  MPI_Waitany(3, requests, &index, &statuses[0]);
  MPI_Waitsome(3, requests, &count, indices, statuses);
  CHECK(index == MPI_UNDEFINED && count == MPI_UNDEFINED);
  CHECK_SUCCESS(MPI_Waitall(3, requests, statuses));
  CHECK(statuses[2].MPI_SOURCE == MPI_ANY_SOURCE && statuses[2].MPI_TAG == MPI_ANY_TAG);
}

static void tests_report_only_what_is_done(void) {
  MPI_Request requests[3];
  MPI_Status statuses[3];
  int in[3] = {0}, index = -1, count = -1, indices[3], done = 1;
  post_three(requests, in);
  CHECK_SUCCESS(MPI_Testany(3, requests, &index, &done, &statuses[0]));
  CHECK(!done && index == MPI_UNDEFINED);
  send_tag(2);
  while (!done) CHECK_SUCCESS(MPI_Request_get_status_any(3, requests, &index, &done, &statuses[0]));
  CHECK(index == 2 && statuses[0].MPI_TAG == 2);
  CHECK_SUCCESS(MPI_Request_get_status_some(3, requests, &count, indices, statuses));
  CHECK(count == 1 && indices[0] == 2);
  CHECK_SUCCESS(MPI_Testall(3, requests, &done, statuses));
  CHECK(!done && requests[2] != MPI_REQUEST_NULL);
  CHECK_SUCCESS(MPI_Testsome(3, requests, &count, indices, statuses));
  CHECK(count == 1 && indices[0] == 2 && requests[2] == MPI_REQUEST_NULL);

  send_tag(1);
  while (!done) CHECK_SUCCESS(MPI_Request_get_status_all(3, requests, &done, statuses));
  CHECK_EQUAL(statuses[1].MPI_TAG, 1);
  CHECK_SUCCESS(MPI_Request_get_status(requests[1], &done, &statuses[0]));
  CHECK(done && statuses[0].MPI_SOURCE == previous);
  MPI_Testall(3, requests, &done, MPI_STATUSES_IGNORE);
  CHECK(done && requests[1] == MPI_REQUEST_NULL && in[1] == 1);
}

static void a_failure_among_many_shows_in_its_status(void) {
  MPI_Request requests[3];
  MPI_Status statuses[3];
  int in[3], out[2] = {0};
  for (int i = 0; i < 3; ++i) MPI_Irecv(&in[i], 1, MPI_INT, previous, i, WORLD, &requests[i]);
  for (int i = 0; i < 3; ++i) MPI_Send(out, i == 1 ? 2 : 1, MPI_INT, next, i, WORLD);
  memset(statuses, 0x55, sizeof statuses);
  CHECK_ERROR(MPI_Waitall(3, requests, statuses), MPI_ERR_IN_STATUS);
  for (int i = 0; i < 3; ++i) CHECK_ERROR(statuses[i].MPI_ERROR, i == 1 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
}

static int handled_code;
static void note_code(MPI_Comm* comm, int* code, ...) {
  (void)comm;
  handled_code = *code;
}

static void the_handler_of_a_wait_for_many_gets_the_code_of_the_request(void) {
  int out[2] = {0}, in = 0;
  MPI_Request request;
  MPI_Errhandler handler;
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_SELF, &comm);
  MPI_Comm_create_errhandler(note_code, &handler);
  MPI_Comm_set_errhandler(comm, handler);
  MPI_Irecv(&in, 1, MPI_INT, 0, 0, comm, &request);
  MPI_Send(out, 2, MPI_INT, 0, 0, comm);
  CHECK_ERROR(MPI_Waitall(1, &request, MPI_STATUSES_IGNORE), MPI_ERR_IN_STATUS);
  CHECK_ERROR(handled_code, MPI_ERR_TRUNCATE);
  MPI_Errhandler_free(&handler);
  MPI_Comm_free(&comm);
}

static void persistent_requests_run_again_and_outlive_their_type(void) {
  int out[3], in[3][2];
  MPI_Request receives[3], sends[3];
  MPI_Datatype ends;
  MPI_Type_vector(2, 1, 2, MPI_INT, &ends);
  MPI_Type_commit(&ends);
  for (int i = 0; i < 3; ++i) CHECK_SUCCESS(MPI_Recv_init(in[i], 2, MPI_INT, previous, i, WORLD, &receives[i]));
  CHECK_SUCCESS(MPI_Send_init(out, 1, ends, next, 0, WORLD, &sends[0]));
  CHECK_SUCCESS(MPI_Ssend_init(out, 1, ends, next, 1, WORLD, &sends[1]));
  CHECK_SUCCESS(MPI_Rsend_init(out, 1, ends, next, 2, WORLD, &sends[2]));
  MPI_Type_free(&ends);
  CHECK_SUCCESS(MPI_Waitall(3, sends, MPI_STATUSES_IGNORE));
  for (int round = 0; round < 3; ++round) {
    for (int i = 0; i < 3; ++i) out[i] = round + i;
    CHECK_SUCCESS(MPI_Startall(3, receives));
    CHECK_ERROR(MPI_Start(&receives[0]), MPI_ERR_REQUEST);
    MPI_Barrier(WORLD);
    for (int i = 0; i < 3; ++i) CHECK_SUCCESS(MPI_Start(&sends[i]));
    MPI_Waitall(3, sends, MPI_STATUSES_IGNORE);
    MPI_Waitall(3, receives, MPI_STATUSES_IGNORE);
    for (int i = 0; i < 3; ++i) CHECK(in[i][0] == round && in[i][1] == round + 2);
  }
  for (int i = 0; i < 3; ++i) {
    CHECK_SUCCESS(MPI_Request_free(&sends[i]));
    CHECK_SUCCESS(MPI_Request_free(&receives[i]));
  }
}

static void what_is_cancelled_never_matches(void) {
  int value = 0, found = 1;
  MPI_Request request;
  MPI_Status status;
  MPI_Irecv(&value, 1, MPI_INT, previous, 8, WORLD, &request);
  CHECK_SUCCESS(MPI_Cancel(&request));
  MPI_Wait(&request, &status);
  CHECK(was_cancelled(&status));
  MPI_Barrier(WORLD);

  for (int mode = 0; mode < 3; ++mode) {
    send_modes[mode](&rank, 1, MPI_INT, next, 8, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    CHECK(was_cancelled(&status));
  }
  MPI_Barrier(WORLD);
  MPI_Iprobe(previous, 8, WORLD, &found, MPI_STATUS_IGNORE);
  CHECK(!found);
}

static void a_send_that_has_matched_is_not_cancelled(void) {
  for (int mode = 0; mode < 3; ++mode) {
    int value = -1;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(&value, 1, MPI_INT, previous, 8, WORLD, &requests[0]);
    MPI_Barrier(WORLD);
    send_modes[mode](&rank, 1, MPI_INT, next, 8, WORLD, &requests[1]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Barrier(WORLD);
    MPI_Cancel(&requests[1]);
    MPI_Waitall(2, requests, statuses);
    CHECK(!was_cancelled(&statuses[1]) && value == previous);
  }
}

static void a_freed_send_still_arrives(void) {
  static int out[100000], in[100000];
  MPI_Request request;
  out[99999] = rank;
  MPI_Isend(out, 100000, MPI_INT, next, 0, WORLD, &request);
  MPI_Request_free(&request);
  CHECK(request == MPI_REQUEST_NULL);
  CHECK_ERROR(MPI_Request_free(&request), MPI_ERR_REQUEST);
  MPI_Recv(in, 100000, MPI_INT, previous, 0, WORLD, MPI_STATUS_IGNORE);
  CHECK_EQUAL(in[99999], previous);
}

// Each rank receives in the background, and only ever asks what is answered already.
static void a_test_that_has_its_answer_still_makes_progress(void) {
  for (int by_probe = 0; by_probe < 2; ++by_probe) {
    volatile int in = -1;
    int flag = 0;
    MPI_Request requests[2], none = MPI_REQUEST_NULL;
    MPI_Irecv((void*)&in, 1, MPI_INT, previous, 0, WORLD, &requests[0]);
    MPI_Issend(&rank, 1, MPI_INT, next, 0, WORLD, &requests[1]);
    while (in == -1)
      by_probe ? MPI_Iprobe(MPI_PROC_NULL, 0, WORLD, &flag, MPI_STATUS_IGNORE)
               : MPI_Test(&none, &flag, MPI_STATUS_IGNORE);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK_EQUAL(in, previous);
  }
}

// Each callback appends its letter to the string that is the request's state.
static int on_query(void* calls, MPI_Status* status) {
  strcat(calls, "q");
  status->MPI_TAG = 77;
  return MPI_Status_set_elements(status, MPI_INT, 5);
}

static int on_free(void* calls) {
  strcat(calls, "f");
  return calls == strstr(calls, "!") ? MPI_ERR_IO : MPI_SUCCESS;
}

static int on_cancel(void* calls, int complete) {
  strcat(calls, complete ? "C" : "c");
  return MPI_SUCCESS;
}

static void a_generalized_request_calls_its_functions_in_order(void) {
  char calls[8] = "";
  int done = 1, count = 0;
  MPI_Request request;
  MPI_Status status;
  CHECK_SUCCESS(MPI_Grequest_start(on_query, on_free, on_cancel, calls, &request));
  MPI_Test(&request, &done, &status);
  CHECK(!done);
  MPI_Cancel(&request);
  CHECK_SUCCESS(MPI_Grequest_complete(request));
  MPI_Cancel(&request);
  CHECK_SUCCESS(MPI_Wait(&request, &status));
  MPI_Get_count(&status, MPI_INT, &count);
  CHECK(status.MPI_TAG == 77 && count == 5);
  CHECK_TEXT(calls, "cCqf");

  strcpy(calls, "");
  MPI_Grequest_start(on_query, on_free, on_cancel, calls, &request);
  const MPI_Request copy = request;
  MPI_Request_free(&request);
  CHECK_TEXT(calls, "");
  MPI_Grequest_complete(copy);
  CHECK_TEXT(calls, "f");

  strcpy(calls, "!");
  MPI_Grequest_start(on_query, on_free, on_cancel, calls, &request);
  MPI_Grequest_complete(request);
  CHECK_ERROR(MPI_Wait(&request, &status), MPI_ERR_IO);
}

int main(void) {
  MPI_Init(NULL, NULL);
  return_errors();
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  const int size = size_of(WORLD);
  rank = rank_in(WORLD);
  next = (rank + 1) % size;
  previous = (rank + size - 1) % size;

  void (*const tests[])(void) = {waits_report_only_what_is_done,
                                 tests_report_only_what_is_done,
                                 a_failure_among_many_shows_in_its_status,
                                 the_handler_of_a_wait_for_many_gets_the_code_of_the_request,
                                 persistent_requests_run_again_and_outlive_their_type,
                                 what_is_cancelled_never_matches,
                                 a_send_that_has_matched_is_not_cancelled,
                                 a_freed_send_still_arrives,
                                 a_test_that_has_its_answer_still_makes_progress,
                                 a_generalized_request_calls_its_functions_in_order};
  for (size_t i = 0; i < sizeof tests / sizeof *tests; ++i) {
    tests[i]();
    MPI_Barrier(WORLD);
  }
  return MPI_Finalize();
}
