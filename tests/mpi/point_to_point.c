// Sends and receives in every mode, probes, and the fields of a status. Each rank talks to its neighbours in a ring.
// ranks: 1 2 5
#include <limits.h>

#include "check.h"

#define WORLD MPI_COMM_WORLD

static int rank, size, next, previous;

static int count_of(const MPI_Status* status, MPI_Datatype type) {
  int count = -1;
  CHECK_SUCCESS(MPI_Get_count(status, type, &count));
  return count;
}

static void every_mode_delivers_with_its_envelope(void) {
  int (*const blocking[])(const void*, int, MPI_Datatype, int, int, MPI_Comm) = {MPI_Send, MPI_Ssend, MPI_Rsend};
  int (*const immediate[])(const void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*) = {MPI_Isend, MPI_Issend,
                                                                                                MPI_Irsend};
  for (int mode = 0; mode < 6; ++mode) {
    const int out[3] = {rank, mode, 7};
    int in[4] = {0};
    MPI_Request receive, send = MPI_REQUEST_NULL;
    MPI_Status status;
    CHECK_SUCCESS(MPI_Irecv(in, 4, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &receive));
    MPI_Barrier(WORLD);
    if (mode < 3) CHECK_SUCCESS(blocking[mode](out, 3, MPI_INT, next, INT_MAX - mode, WORLD));
    if (mode >= 3) CHECK_SUCCESS(immediate[mode - 3](out, 3, MPI_INT, next, INT_MAX - mode, WORLD, &send));
    CHECK_SUCCESS(MPI_Wait(&receive, &status));
    CHECK_SUCCESS(MPI_Wait(&send, MPI_STATUS_IGNORE));
    CHECK(receive == MPI_REQUEST_NULL && send == MPI_REQUEST_NULL);
    CHECK(in[0] == previous && in[1] == mode && in[2] == 7 && in[3] == 0);
    CHECK_EQUAL(status.MPI_SOURCE, previous);
    CHECK_EQUAL(status.MPI_TAG, INT_MAX - mode);
    CHECK_EQUAL(count_of(&status, MPI_INT), 3);
    CHECK_EQUAL(count_of(&status, MPI_DOUBLE), MPI_UNDEFINED);
  }
}

static void a_synchronous_send_waits_for_its_receive(void) {
  MPI_Request send;
  int done = 1, in = -1;
  MPI_Issend(&rank, 1, MPI_INT, next, 0, WORLD, &send);
  CHECK_SUCCESS(MPI_Probe(previous, 0, WORLD, MPI_STATUS_IGNORE));
  MPI_Barrier(WORLD);
  CHECK_SUCCESS(MPI_Test(&send, &done, MPI_STATUS_IGNORE));
  CHECK(!done);
  MPI_Barrier(WORLD);
  CHECK_SUCCESS(MPI_Recv(&in, 1, MPI_INT, previous, 0, WORLD, MPI_STATUS_IGNORE));
  MPI_Wait(&send, MPI_STATUS_IGNORE);
  CHECK_EQUAL(in, previous);
}

static void the_earliest_receive_wins_whether_or_not_it_has_wildcards(void) {
  const int sources[] = {MPI_ANY_SOURCE, previous, previous, MPI_ANY_SOURCE, previous};
  const int tags[] = {5, 5, MPI_ANY_TAG, MPI_ANY_TAG, 5};
  int in[5];
  MPI_Request receives[5];
  for (int i = 0; i < 5; ++i) MPI_Irecv(&in[i], 1, MPI_INT, sources[i], tags[i], WORLD, &receives[i]);
  for (int i = 0; i < 5; ++i) MPI_Send(&i, 1, MPI_INT, next, 5, WORLD);
  MPI_Waitall(5, receives, MPI_STATUSES_IGNORE);
  for (int i = 0; i < 5; ++i) CHECK_EQUAL(in[i], i);
}

static void many_messages_match_in_reverse(void) {
  enum { many = 10000 };
  static int out[many];
  static MPI_Request sends[many];
  for (int i = 0; i < many; ++i) {
    out[i] = i;
    MPI_Isend(&out[i], 1, MPI_INT, next, i, WORLD, &sends[i]);
  }
  static int in[many];
  static MPI_Request receives[many];
  MPI_Probe(previous, many - 1, WORLD, MPI_STATUS_IGNORE);
  for (int i = many - 1; i >= 0; --i) MPI_Irecv(&in[i], 1, MPI_INT, previous, i, WORLD, &receives[i]);
  MPI_Waitall(many, receives, MPI_STATUSES_IGNORE);
  MPI_Waitall(many, sends, MPI_STATUSES_IGNORE);
  CHECK(memcmp(in, out, sizeof in) == 0);
}

static void a_long_message_fills_the_buffer_and_no_more(int bytes, int room) {
  char* out = malloc(bytes);
  char* in = calloc(room + 1, 1);
  memset(out, 'x', bytes);
  MPI_Status status;
  CHECK_ERROR(MPI_Sendrecv(out, bytes, MPI_CHAR, next, 0, in, room, MPI_CHAR, previous, 0, WORLD, &status),
              MPI_ERR_TRUNCATE);
  CHECK_EQUAL(strspn(in, "x"), room);
  CHECK_EQUAL(count_of(&status, MPI_CHAR), room);
  free(out);
  free(in);
}

static void exchanges_go_round_the_ring(void) {
  enum { length = 50000 };
  static int data[length], in[length];
  MPI_Request request;
  MPI_Status status;
  for (int i = 0; i < length; ++i) data[i] = rank + i;
  CHECK_SUCCESS(MPI_Isendrecv(data, length, MPI_INT, next, 1, in, length, MPI_INT, previous, 1, WORLD, &request));
  MPI_Wait(&request, &status);
  CHECK(status.MPI_SOURCE == previous && in[length - 1] == previous + length - 1);
  CHECK_SUCCESS(MPI_Sendrecv_replace(data, length, MPI_INT, next, 2, previous, 2, WORLD, &status));
  CHECK(status.MPI_TAG == 2 && memcmp(data, in, sizeof in) == 0);
  CHECK_SUCCESS(MPI_Isendrecv_replace(data, length, MPI_INT, previous, 3, next, 3, WORLD, &request));
  MPI_Wait(&request, &status);
  for (int i = 0; i < length; ++i) CHECK_EQUAL(data[i], rank + i);
}

static void a_matched_probe_keeps_its_message_from_other_receives(void) {
  const int out[3] = {10, 11, 12};
  int in[3] = {0}, found = 1;
  MPI_Request requests[4];
  MPI_Message first, second;
  MPI_Status status;
  CHECK_SUCCESS(MPI_Iprobe(previous, 9, WORLD, &found, &status));
  CHECK(!found);
  MPI_Barrier(WORLD);
  for (int i = 0; i < 3; ++i) MPI_Isend(&out[i], 1, MPI_INT, next, 9, WORLD, &requests[i]);
  CHECK_SUCCESS(MPI_Mprobe(MPI_ANY_SOURCE, 9, WORLD, &first, &status));
  CHECK(status.MPI_SOURCE == previous && count_of(&status, MPI_INT) == 1);
  while (!found) CHECK_SUCCESS(MPI_Improbe(previous, MPI_ANY_TAG, WORLD, &found, &second, &status));
  for (found = 0; !found;) MPI_Iprobe(previous, 9, WORLD, &found, &status);
  MPI_Recv(&in[2], 1, MPI_INT, previous, 9, WORLD, MPI_STATUS_IGNORE);
  CHECK_SUCCESS(MPI_Imrecv(&in[1], 1, MPI_INT, &second, &requests[3]));
  CHECK_SUCCESS(MPI_Mrecv(&in[0], 1, MPI_INT, &first, &status));
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  CHECK(memcmp(in, out, sizeof in) == 0);
  CHECK(first == MPI_MESSAGE_NULL && second == MPI_MESSAGE_NULL && status.MPI_TAG == 9);
}

static void check_from_nobody(const MPI_Status* status) {
  CHECK(status->MPI_SOURCE == MPI_PROC_NULL && status->MPI_TAG == MPI_ANY_TAG && count_of(status, MPI_INT) == 0);
}

static void the_null_process_completes_at_once(void) {
  int value = 3;
  MPI_Status status;
  MPI_Message message;
  CHECK_SUCCESS(MPI_Ssend(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD));
  MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &status);
  check_from_nobody(&status);
  MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, &status);
  CHECK(message == MPI_MESSAGE_NO_PROC);
  MPI_Mrecv(&value, 1, MPI_INT, &message, &status);
  check_from_nobody(&status);
  CHECK_EQUAL(value, 3);
}

static void an_empty_message_needs_no_type(void) {
  MPI_Status status;
  CHECK_SUCCESS(
      MPI_Sendrecv(NULL, 0, MPI_DATATYPE_NULL, next, 3, NULL, 0, MPI_DATATYPE_NULL, previous, 3, WORLD, &status));
  CHECK_EQUAL(status.MPI_SOURCE, previous);
}

static void large_count_twins_do_the_same(void) {
  enum { kinds = 9 };
  int out[kinds], in[kinds] = {0}, replaced = rank;
  MPI_Request receives[kinds], sends[6];
  for (int i = 0; i < kinds; ++i) {
    out[i] = 100 + i;
    if (i > 0) CHECK_SUCCESS(MPI_Irecv_c(&in[i], 1, MPI_INT, previous, i, WORLD, &receives[i]));
  }
  CHECK_SUCCESS(MPI_Recv_init_c(&in[0], 1, MPI_INT, previous, 0, WORLD, &receives[0]));
  MPI_Start(&receives[0]);
  MPI_Barrier(WORLD);
  CHECK_SUCCESS(MPI_Send_init_c(&out[0], 1, MPI_INT, next, 0, WORLD, &sends[0]));
  CHECK_SUCCESS(MPI_Ssend_init_c(&out[1], 1, MPI_INT, next, 1, WORLD, &sends[1]));
  CHECK_SUCCESS(MPI_Rsend_init_c(&out[2], 1, MPI_INT, next, 2, WORLD, &sends[2]));
  MPI_Startall(3, sends);
  CHECK_SUCCESS(MPI_Isend_c(&out[3], 1, MPI_INT, next, 3, WORLD, &sends[3]));
  CHECK_SUCCESS(MPI_Issend_c(&out[4], 1, MPI_INT, next, 4, WORLD, &sends[4]));
  CHECK_SUCCESS(MPI_Irsend_c(&out[5], 1, MPI_INT, next, 5, WORLD, &sends[5]));
  CHECK_SUCCESS(MPI_Send_c(&out[6], 1, MPI_INT, next, 6, WORLD));
  CHECK_SUCCESS(MPI_Ssend_c(&out[7], 1, MPI_INT, next, 7, WORLD));
  CHECK_SUCCESS(MPI_Rsend_c(&out[8], 1, MPI_INT, next, 8, WORLD));
  MPI_Waitall(kinds, receives, MPI_STATUSES_IGNORE);
  MPI_Waitall(6, sends, MPI_STATUSES_IGNORE);
  CHECK(memcmp(in, out, sizeof in) == 0);
  for (int i = 0; i < 3; ++i) MPI_Request_free(&sends[i]);
  MPI_Request_free(&receives[0]);

  MPI_Status status;
  MPI_Message message;
  MPI_Count count = 0;
  memset(in, 0, sizeof in);
  for (int i = 0; i < 3; ++i) MPI_Isend(&out[i], 1, MPI_INT, next, 0, WORLD, &sends[i]);
  CHECK_SUCCESS(MPI_Recv_c(&in[0], 1, MPI_INT, previous, 0, WORLD, &status));
  MPI_Mprobe(previous, 0, WORLD, &message, &status);
  CHECK_SUCCESS(MPI_Mrecv_c(&in[1], 1, MPI_INT, &message, &status));
  MPI_Mprobe(previous, 0, WORLD, &message, &status);
  CHECK_SUCCESS(MPI_Imrecv_c(&in[2], 1, MPI_INT, &message, &sends[3]));
  CHECK_SUCCESS(MPI_Isendrecv_c(&out[3], 1, MPI_INT, next, 1, &in[3], 1, MPI_INT, previous, 1, WORLD, &sends[4]));
  CHECK_SUCCESS(MPI_Isendrecv_replace_c(&replaced, 1, MPI_INT, next, 2, previous, 2, WORLD, &sends[5]));
  CHECK_SUCCESS(MPI_Sendrecv_c(&out[4], 5, MPI_INT, next, 3, &in[4], 5, MPI_INT, previous, 3, WORLD, &status));
  MPI_Waitall(6, sends, MPI_STATUSES_IGNORE);
  CHECK_SUCCESS(MPI_Get_count_c(&status, MPI_INT, &count));
  CHECK(count == 5 && replaced == previous && memcmp(in, out, sizeof in) == 0);
  CHECK_SUCCESS(MPI_Sendrecv_replace_c(&replaced, 1, MPI_INT, previous, 4, next, 4, WORLD, &status));
  CHECK_EQUAL(replaced, rank);
}

static void the_fields_of_a_status_read_back(void) {
  MPI_Status status = {0};
  int source = 0, tag = 0, error = 0, cancelled = 0;
  MPI_Status_set_elements(&status, MPI_INT, 6);
  CHECK_SUCCESS(MPI_Status_set_source(&status, 3));
  CHECK_SUCCESS(MPI_Status_set_tag(&status, 4));
  CHECK_SUCCESS(MPI_Status_set_error(&status, MPI_ERR_IO));
  CHECK_SUCCESS(MPI_Status_set_cancelled(&status, 1));
  CHECK_SUCCESS(MPI_Status_get_source(&status, &source));
  CHECK_SUCCESS(MPI_Status_get_tag(&status, &tag));
  CHECK_SUCCESS(MPI_Status_get_error(&status, &error));
  CHECK_SUCCESS(MPI_Test_cancelled(&status, &cancelled));
  CHECK(source == 3 && tag == 4 && error == MPI_ERR_IO && cancelled && count_of(&status, MPI_INT) == 6);
}

static void bad_arguments_have_their_own_classes(void) {
  int value = 0;
  MPI_Message message = MPI_MESSAGE_NULL;
  CHECK_ERROR(MPI_Send(&value, 1, MPI_INT, size, 0, WORLD), MPI_ERR_RANK);
  CHECK_ERROR(MPI_Send(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD), MPI_ERR_RANK);
  CHECK_ERROR(MPI_Send(&value, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD), MPI_ERR_TAG);
  CHECK_ERROR(MPI_Send(&value, -1, MPI_INT, 0, 0, WORLD), MPI_ERR_COUNT);
  CHECK_ERROR(MPI_Send(NULL, 1, MPI_INT, 0, 0, WORLD), MPI_ERR_BUFFER);
  CHECK_ERROR(MPI_Send(&value, 1, MPI_DATATYPE_NULL, 0, 0, WORLD), MPI_ERR_TYPE);
  CHECK_ERROR(MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_NULL, MPI_STATUS_IGNORE), MPI_ERR_COMM);
  CHECK_ERROR(MPI_Irecv(&value, 1, MPI_INT, 0, 0, WORLD, NULL), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Probe(0, -99, WORLD, MPI_STATUS_IGNORE), MPI_ERR_TAG);
  CHECK(MPI_Mrecv(&value, 1, MPI_INT, &message, MPI_STATUS_IGNORE) != MPI_SUCCESS);
}

int main(void) {
  MPI_Init(NULL, NULL);
  return_errors();
  rank = rank_in(WORLD);
  size = size_of(WORLD);
  next = (rank + 1) % size;
  previous = (rank + size - 1) % size;

  void (*const tests[])(void) = {every_mode_delivers_with_its_envelope,
                                 a_synchronous_send_waits_for_its_receive,
                                 the_earliest_receive_wins_whether_or_not_it_has_wildcards,
                                 many_messages_match_in_reverse,
                                 exchanges_go_round_the_ring,
                                 a_matched_probe_keeps_its_message_from_other_receives,
                                 the_null_process_completes_at_once,
                                 an_empty_message_needs_no_type,
                                 large_count_twins_do_the_same,
                                 the_fields_of_a_status_read_back,
                                 bad_arguments_have_their_own_classes};
  for (size_t i = 0; i < sizeof tests / sizeof *tests; ++i) {
    tests[i]();
    MPI_Barrier(WORLD);
  }
  a_long_message_fills_the_buffer_and_no_more(10, 0);
  a_long_message_fills_the_buffer_and_no_more(60000, 20001);
  a_long_message_fills_the_buffer_and_no_more(3000000, 0);
  a_long_message_fills_the_buffer_and_no_more(3000000, 2000001);
  return MPI_Finalize();
}
