// The calls that end a communicator, a session or MPI complete the transfers whose requests were freed.
// ranks: 2 3
#include <unistd.h>

#include "check.h"

enum { long_bytes = 8 << 20, kinds = 4 };

typedef struct {
  char* out[kinds];
  char* in[kinds];
} Buffers;

static int bytes_of(int kind) { return kind == 0 ? 8 : long_bytes; }

// Round a ring: a short message, a long one, a persistent one for any source, and an exchange.
static Buffers start_and_free(MPI_Comm comm) {
  const int rank = rank_in(comm), size = size_of(comm), next = (rank + 1) % size, previous = (rank + size - 1) % size;
  Buffers buffers;
  MPI_Request requests[7];
  for (int kind = 0; kind < kinds; ++kind) {
    buffers.out[kind] = memset(malloc(long_bytes), 1 + kind, long_bytes);
    buffers.in[kind] = calloc(long_bytes, 1);
  }
  if (rank == 0) usleep(100000);  // so that the others come to the end first
  for (int kind = 0; kind < 2; ++kind) {
    MPI_Irecv(buffers.in[kind], bytes_of(kind), MPI_BYTE, previous, kind, comm, &requests[kind]);
    MPI_Isend(buffers.out[kind], bytes_of(kind), MPI_BYTE, next, kind, comm, &requests[2 + kind]);
  }
  MPI_Recv_init(buffers.in[2], long_bytes, MPI_BYTE, MPI_ANY_SOURCE, 2, comm, &requests[4]);
  MPI_Send_init(buffers.out[2], long_bytes, MPI_BYTE, next, 2, comm, &requests[5]);
  MPI_Startall(2, &requests[4]);
  MPI_Isendrecv(buffers.out[3], long_bytes, MPI_BYTE, next, 3, buffers.in[3], long_bytes, MPI_BYTE, previous, 3, comm,
                &requests[6]);
  for (int i = 0; i < 7; ++i) MPI_Request_free(&requests[i]);
  return buffers;
}

static void check_and_reuse(Buffers buffers) {
  for (int kind = 0; kind < kinds; ++kind) {
    CHECK(memcmp(buffers.in[kind], buffers.out[kind], bytes_of(kind)) == 0);
    memset(buffers.out[kind], 0, long_bytes);
    free(buffers.out[kind]);
    free(buffers.in[kind]);
  }
}

static void disconnect_completes_them(void) {
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  const Buffers buffers = start_and_free(comm);
  MPI_Comm_disconnect(&comm);
  check_and_reuse(buffers);
}

static void the_end_of_a_session_completes_them(void) {
  MPI_Session session;
  MPI_Group group;
  MPI_Comm all, comm;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "freed", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &all);
  MPI_Comm_split(all, 0, 0, &comm);
  const Buffers buffers = start_and_free(comm);
  MPI_Comm_free(&comm);
  MPI_Comm_free(&all);
  MPI_Group_free(&group);
  MPI_Session_finalize(&session);
  check_and_reuse(buffers);
}

static void leave_some_unmatched(void) {
  static char unused[3][long_bytes];
  const int next = (rank_in(MPI_COMM_WORLD) + 1) % size_of(MPI_COMM_WORLD);
  MPI_Request requests[3];
  MPI_Irecv(unused[0], 1, MPI_BYTE, next, 98, MPI_COMM_WORLD, &requests[0]);
  MPI_Irecv(unused[1], 1, MPI_BYTE, MPI_ANY_SOURCE, 98, MPI_COMM_WORLD, &requests[1]);
  MPI_Isend(unused[2], long_bytes, MPI_BYTE, next, 99, MPI_COMM_WORLD, &requests[2]);
  for (int i = 0; i < 3; ++i) MPI_Request_free(&requests[i]);
}

int main(void) {
  MPI_Init(NULL, NULL);
  leave_some_unmatched();
  disconnect_completes_them();
  the_end_of_a_session_completes_them();
  const Buffers buffers = start_and_free(MPI_COMM_WORLD);
  MPI_Finalize();
  check_and_reuse(buffers);
  return 0;
}
