// Buffered sends, with the buffers of the process, of a communicator and of a session.
// ranks: 1 3
#include "check.h"

#define WORLD MPI_COMM_WORLD

enum { length = 100000, room = length * sizeof(int) + MPI_BSEND_OVERHEAD };  // too long to leave without its receive

static int rank, next, previous;
static int data[length];
static char space[6 * room];

static void receive_marked(int mark, MPI_Comm comm) {
  CHECK_SUCCESS(MPI_Recv(data, length, MPI_INT, previous, 0, comm, MPI_STATUS_IGNORE));
  CHECK_EQUAL(data[length - 1], mark);
}

static void every_form_completes_before_its_receive(void) {
  MPI_Request requests[4];
  void* address = NULL;
  int size = 0;
  CHECK_SUCCESS(MPI_Buffer_attach(space, sizeof space));
  CHECK_ERROR(MPI_Buffer_attach(space, sizeof space), MPI_ERR_BUFFER);
  CHECK_SUCCESS(MPI_Bsend_init(data, length, MPI_INT, next, 0, WORLD, &requests[0]));
  CHECK_SUCCESS(MPI_Bsend_init_c(data, length, MPI_INT, next, 0, WORLD, &requests[1]));
  for (int form = 0; form < 6; ++form) {
    data[length - 1] = form;
    if (form < 2) MPI_Start(&requests[form]);
    if (form == 2) CHECK_SUCCESS(MPI_Ibsend(data, length, MPI_INT, next, 0, WORLD, &requests[form]));
    if (form == 3) CHECK_SUCCESS(MPI_Ibsend_c(data, length, MPI_INT, next, 0, WORLD, &requests[form]));
    if (form == 4) CHECK_SUCCESS(MPI_Bsend(data, length, MPI_INT, next, 0, WORLD));
    if (form == 5) CHECK_SUCCESS(MPI_Bsend_c(data, length, MPI_INT, next, 0, WORLD));
    if (form < 4) CHECK_SUCCESS(MPI_Wait(&requests[form], MPI_STATUS_IGNORE));
  }
  CHECK_ERROR(MPI_Bsend(data, length, MPI_INT, next, 0, WORLD), MPI_ERR_BUFFER);
  MPI_Barrier(WORLD);
  for (int form = 0; form < 6; ++form) receive_marked(form, WORLD);
  CHECK_SUCCESS(MPI_Buffer_flush());
  CHECK_SUCCESS(MPI_Buffer_detach(&address, &size));
  CHECK(address == space && size == sizeof space);
  CHECK_ERROR(MPI_Bsend(data, 1, MPI_INT, next, 0, WORLD), MPI_ERR_BUFFER);
  for (int form = 0; form < 2; ++form) MPI_Request_free(&requests[form]);
}

// `flush` covers one message, which nobody has received yet. It must not wait for a later one.
static void check_flush(MPI_Request flush, MPI_Comm comm) {
  int done = 1;
  MPI_Test(&flush, &done, MPI_STATUS_IGNORE);
  CHECK(!done);
  data[length - 1] = 2;
  CHECK_SUCCESS(MPI_Bsend(data, length, MPI_INT, next, 0, comm));
  MPI_Barrier(comm);
  receive_marked(1, comm);
  CHECK_SUCCESS(MPI_Wait(&flush, MPI_STATUS_IGNORE));
  MPI_Barrier(comm);
  receive_marked(2, comm);
}

static void send_first(MPI_Comm comm) {
  data[length - 1] = 1;
  CHECK_SUCCESS(MPI_Bsend(data, length, MPI_INT, next, 0, comm));
}

static void an_automatic_buffer_grows(void) {
  MPI_Request flush;
  void* address = NULL;
  MPI_Count size = 0;
  CHECK_SUCCESS(MPI_Buffer_attach_c(MPI_BUFFER_AUTOMATIC, 0));
  send_first(WORLD);
  CHECK_SUCCESS(MPI_Buffer_iflush(&flush));
  check_flush(flush, WORLD);
  CHECK_SUCCESS(MPI_Buffer_detach_c(&address, &size));
  CHECK(address == MPI_BUFFER_AUTOMATIC);
}

static void a_communicator_has_its_own_buffer(void) {
  MPI_Comm comm;
  MPI_Request flush;
  void* address = NULL;
  int size = 0;
  MPI_Count large_size = 0;
  MPI_Comm_dup(WORLD, &comm);
  CHECK_SUCCESS(MPI_Comm_attach_buffer(comm, space, 2 * room));
  CHECK_ERROR(MPI_Bsend(data, 1, MPI_INT, next, 0, WORLD), MPI_ERR_BUFFER);
  send_first(comm);
  CHECK_SUCCESS(MPI_Comm_iflush_buffer(comm, &flush));
  check_flush(flush, comm);
  CHECK_SUCCESS(MPI_Comm_flush_buffer(comm));
  CHECK_SUCCESS(MPI_Comm_detach_buffer(comm, &address, &size));
  CHECK(address == space && size == 2 * room);
  CHECK_SUCCESS(MPI_Comm_attach_buffer_c(comm, space + 1, room));
  CHECK_SUCCESS(MPI_Comm_detach_buffer_c(comm, &address, &large_size));
  CHECK(address == space + 1 && large_size == room);
  MPI_Comm_free(&comm);
}

static void a_session_lends_its_buffer_to_its_communicators(void) {
  MPI_Session session;
  MPI_Group group;
  MPI_Comm comm, derived;
  MPI_Request flush;
  void* address = NULL;
  int size = 0;
  MPI_Count large_size = 0;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "buffered", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
  MPI_Comm_split(comm, 0, rank, &derived);
  CHECK_SUCCESS(MPI_Session_attach_buffer(session, space, 2 * room));
  send_first(derived);
  CHECK_SUCCESS(MPI_Session_iflush_buffer(session, &flush));
  check_flush(flush, derived);
  CHECK_SUCCESS(MPI_Session_flush_buffer(session));
  CHECK_SUCCESS(MPI_Session_detach_buffer(session, &address, &size));
  CHECK(address == space && size == 2 * room);
  CHECK_SUCCESS(MPI_Session_attach_buffer_c(session, space + 1, room));
  CHECK_SUCCESS(MPI_Session_detach_buffer_c(session, &address, &large_size));
  CHECK(address == space + 1 && large_size == room);
  MPI_Comm_free(&derived);
  MPI_Comm_free(&comm);
  MPI_Group_free(&group);
  MPI_Session_finalize(&session);
}

int main(void) {
  MPI_Init(NULL, NULL);
  return_errors();
  const int size = size_of(WORLD);
  rank = rank_in(WORLD);
  next = (rank + 1) % size;
  previous = (rank + size - 1) % size;

  every_form_completes_before_its_receive();
  an_automatic_buffer_grows();
  a_communicator_has_its_own_buffer();
  a_session_lends_its_buffer_to_its_communicators();

  MPI_Buffer_attach(space, room);  // MPI_Finalize delivers what is left in it
  if (rank == 0) send_first(WORLD);
  if (previous == 0) receive_marked(1, WORLD);
  return MPI_Finalize();
}
