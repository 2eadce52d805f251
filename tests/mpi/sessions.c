// Sessions before, beside and after the world model.
// ranks: 1 3
#include "hints.h"
#include "members.h"

static MPI_Comm communicator_of(MPI_Session session, const char* set) {
  MPI_Group group;
  MPI_Comm comm;
  CHECK_SUCCESS(MPI_Group_from_session_pset(session, set, &group));
  CHECK_SUCCESS(MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
  CHECK_SUCCESS(MPI_Group_free(&group));
  return comm;
}

static void each_process_set_gives_a_communicator_of_its_size(MPI_Session session) {
  int count = 0;
  CHECK_SUCCESS(MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count));
  CHECK_EQUAL(count, 2);
  for (int index = 0; index < count; ++index) {
    char name[MPI_MAX_PSET_NAME_LEN];
    char size[16];
    int length = 0;
    MPI_Info facts;
    CHECK_SUCCESS(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, index, &length, NULL));
    CHECK_SUCCESS(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, index, &length, name));
    CHECK_TEXT(name, index == 0 ? "mpi://WORLD" : "mpi://SELF");
    MPI_Comm comm = communicator_of(session, name);
    (void)snprintf(size, sizeof size, "%d", size_of(comm));
    CHECK_SUCCESS(MPI_Session_get_pset_info(session, name, &facts));
    CHECK_HINT(facts, "mpi_size", size);
    CHECK_SUCCESS(MPI_Info_free(&facts));
    use_and_free(&comm);
  }
}

static void derived_communicators_use_the_buffer_of_their_session(MPI_Session session) {
  MPI_Comm all = communicator_of(session, "mpi://WORLD");
  MPI_Comm alone;
  int number = 42;
  CHECK_SUCCESS(MPI_Comm_split(all, rank_in(all), 0, &alone));
  CHECK_SUCCESS(MPI_Session_attach_buffer(session, MPI_BUFFER_AUTOMATIC, 0));
  CHECK_SUCCESS(MPI_Bsend(&number, 1, MPI_INT, 0, 0, alone));
  number = 0;
  CHECK_SUCCESS(MPI_Recv(&number, 1, MPI_INT, 0, 0, alone, MPI_STATUS_IGNORE));
  CHECK_EQUAL(number, 42);
  CHECK_SUCCESS(MPI_Comm_disconnect(&alone));
  CHECK_SUCCESS(MPI_Comm_disconnect(&all));
}

static void live_a_session(void) {
  MPI_Info hints = one_hint("thread_level", "MPI_THREAD_MANY");
  MPI_Session session;
  MPI_Group group;
  CHECK_ERROR(MPI_Session_init(hints, MPI_ERRORS_RETURN, &session), MPI_ERR_ARG);
  CHECK_SUCCESS(MPI_Info_set(hints, "thread_level", "MPI_THREAD_SERIALIZED"));
  CHECK_SUCCESS(MPI_Session_init(hints, MPI_ERRORS_RETURN, &session));
  CHECK_SUCCESS(MPI_Info_free(&hints));
  CHECK_SUCCESS(MPI_Session_get_info(session, &hints));
  CHECK_HINT(hints, "thread_level", "MPI_THREAD_SERIALIZED");
  CHECK_SUCCESS(MPI_Info_free(&hints));
  CHECK_ERROR(MPI_Group_from_session_pset(session, "mpi://NOBODY", &group), MPI_ERR_ARG);
  each_process_set_gives_a_communicator_of_its_size(session);
  derived_communicators_use_the_buffer_of_their_session(session);
  CHECK_SUCCESS(MPI_Session_finalize(&session));
  CHECK(session == MPI_SESSION_NULL);
}

int main(int argc, char** argv) {
  int initialized = 1;
  live_a_session();
  live_a_session();
  CHECK_SUCCESS(MPI_Initialized(&initialized));
  CHECK(!initialized);
  MPI_Init(&argc, &argv);
  live_a_session();
  MPI_Finalize();
  live_a_session();
  return 0;
}
