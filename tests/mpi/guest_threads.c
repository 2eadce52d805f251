// The calls that MPI makes thread safe at every level, from other threads while the main one works and waits.
// ranks: 1 2
// variants: tcp
#include <pthread.h>
#include <stdatomic.h>

#include "check.h"

enum { guests = 3, rounds = 300, tool_infos = 16 };

static atomic_int guests_at_work;

static void use_info(const char* name) {
  MPI_Info info, copy;
  char value[16];
  int length = sizeof value, found = 0;
  MPI_Info_create(&info);
  MPI_Info_set(info, "owner", name);
  MPI_Info_dup(info, &copy);
  MPI_Info_free(&info);
  MPI_Info_get_string(copy, "owner", &length, value, &found);
  CHECK_TEXT(value, name);
  MPI_Info_free(&copy);
}

static void use_error_class(const char* name) {
  char text[MPI_MAX_ERROR_STRING];
  int error_class = 0, length = 0;
  MPI_Add_error_class(&error_class);
  MPI_Add_error_string(error_class, name);
  MPI_Error_string(error_class, text, &length);
  CHECK_TEXT(text, name);
  MPI_Remove_error_string(error_class);
  MPI_Remove_error_class(error_class);
}

// The tool interface has its own thread level. Some of its calls make info objects too.
static void use_tool_interface(void) {
  int level = 0;
  MPI_T_init_thread(MPI_THREAD_MULTIPLE, &level);
  CHECK_EQUAL(level, MPI_THREAD_MULTIPLE);
  MPI_Info infos[tool_infos];
  for (int i = 0; i < tool_infos; ++i)
    CHECK_SUCCESS(MPI_T_source_get_info(0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, &infos[i]));
  for (int i = 0; i < tool_infos; ++i) MPI_Info_free(&infos[i]);
  MPI_T_finalize();
}

static void* visit(void* name) {
  for (int round = 0; round < rounds; ++round) {
    int flag = 0;
    MPI_Initialized(&flag);
    CHECK(flag);
    use_info(name);
    use_error_class(name);
    use_tool_interface();
  }
  --guests_at_work;
  return NULL;
}

// Requests take their handles from the same table as info objects.
static void the_main_thread_works_beside_guests(void) {
  static char names[guests][2] = {"a", "b", "c"};
  pthread_t threads[guests];
  guests_at_work = guests;
  for (int i = 0; i < guests; ++i) pthread_create(&threads[i], NULL, visit, names[i]);
  for (int out = 0, any_at_work = 1; any_at_work; ++out) {
    MPI_Request requests[2];
    int in = -1;
    MPI_Irecv(&in, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[0]);
    MPI_Isend(&out, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[1]);
    use_info("main");
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK_EQUAL(in, out);
    any_at_work = guests_at_work > 0;
    MPI_Allreduce(MPI_IN_PLACE, &any_at_work, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
  }
  for (int i = 0; i < guests; ++i) pthread_join(threads[i], NULL);
}

static void* live_a_session(void* awaited) {
  MPI_Session session;
  MPI_Group group;
  MPI_Comm comm;
  int sum = 1;
  use_info("first");
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "guest", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
  CHECK_EQUAL(sum, size_of(comm));
  MPI_Comm_disconnect(&comm);
  MPI_Group_free(&group);
  MPI_Grequest_complete(*(MPI_Request*)awaited);
  MPI_Session_finalize(&session);
  return NULL;
}

static void a_session_begins_while_the_main_thread_waits(void) {
  MPI_Request request;
  pthread_t thread;
  MPI_Grequest_start(NULL, NULL, NULL, NULL, &request);
  MPI_Request copy = request;
  pthread_create(&thread, NULL, live_a_session, (void*)&copy);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  pthread_join(thread, NULL);
}

int main(void) {
  int level = 0;
  const char* rank = getenv("MPID_RANK");
  MPI_Init_thread(NULL, NULL, rank != NULL && rank[0] == '1' ? MPI_THREAD_SERIALIZED : MPI_THREAD_FUNNELED, &level);
  the_main_thread_works_beside_guests();
  a_session_begins_while_the_main_thread_waits();
  return MPI_Finalize();
}
