// Error handlers on all four kinds of object, and error classes, codes and strings.
// ranks: 2
// variants: none
#include "check.h"

static int calls;
static int last_code;
static const void* last_object;

static void note(const void* object, int code) {
  ++calls;
  last_code = code;
  last_object = object;
}

// NOLINTBEGIN(readability-non-const-parameter): MPI gives the types
static void on_comm_error(MPI_Comm* comm, int* code, ...) { note(*comm, *code); }
static void on_win_error(MPI_Win* win, int* code, ...) { note(*win, *code); }
static void on_file_error(MPI_File* file, int* code, ...) { note(*file, *code); }
static void on_session_error(MPI_Session* session, int* code, ...) { note(*session, *code); }
// NOLINTEND(readability-non-const-parameter)

#define CHECK_RAISED(object, code) CHECK(calls == 1 && last_object == (object) && last_code == (code)), calls = 0

static void check_and_free(MPI_Errhandler* got, MPI_Errhandler expected) {
  CHECK(*got == expected);
  CHECK_SUCCESS(MPI_Errhandler_free(got));
  CHECK(*got == MPI_ERRHANDLER_NULL);
}

static void a_handler_is_inherited_and_outlives_its_handle(void) {
  MPI_Errhandler handler;
  MPI_Errhandler got;
  MPI_Comm parent;
  MPI_Comm child;
  CHECK_SUCCESS(MPI_Comm_create_errhandler(on_comm_error, &handler));
  CHECK_SUCCESS(MPI_Comm_dup(MPI_COMM_WORLD, &parent));
  CHECK_SUCCESS(MPI_Comm_set_errhandler(parent, handler));
  CHECK_SUCCESS(MPI_Comm_get_errhandler(parent, &got));
  check_and_free(&got, handler);
  CHECK_SUCCESS(MPI_Errhandler_free(&handler));
  CHECK_SUCCESS(MPI_Comm_split(parent, 0, 0, &child));
  CHECK_SUCCESS(MPI_Comm_free(&parent));

  CHECK_ERROR(MPI_Send(NULL, 0, MPI_INT, 99, 0, child), MPI_ERR_RANK);
  CHECK_RAISED(child, MPI_ERR_RANK);
  CHECK_SUCCESS(MPI_Comm_call_errhandler(child, MPI_ERR_OTHER));
  CHECK_RAISED(child, MPI_ERR_OTHER);
  CHECK_SUCCESS(MPI_Comm_free(&child));
}

static void forgive(MPI_Comm* comm, int* code, ...) {
  note(*comm, *code);
  *code = MPI_SUCCESS;
}

static void until_comm_self_has_a_handler_that_of_the_world_serves_and_may_change_the_code(void) {
  MPI_Errhandler handler;
  int size = 0;
  CHECK_SUCCESS(MPI_Comm_create_errhandler(forgive, &handler));
  CHECK_SUCCESS(MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler));
  CHECK_SUCCESS(MPI_Group_size(MPI_GROUP_NULL, &size));
  CHECK_RAISED(MPI_COMM_WORLD, MPI_ERR_GROUP);
  CHECK_SUCCESS(MPI_Errhandler_free(&handler));
}

static void errors_without_an_object_go_to_comm_self(void) {
  MPI_Errhandler handler;
  int size = 0;
  CHECK_SUCCESS(MPI_Comm_create_errhandler(on_comm_error, &handler));
  CHECK_SUCCESS(MPI_Comm_set_errhandler(MPI_COMM_SELF, handler));
  CHECK_ERROR(MPI_Group_size(MPI_GROUP_NULL, &size), MPI_ERR_GROUP);
  CHECK_RAISED(MPI_COMM_SELF, MPI_ERR_GROUP);
  CHECK_ERROR(MPI_Comm_size(MPI_COMM_NULL, &size), MPI_ERR_COMM);
  CHECK_RAISED(MPI_COMM_SELF, MPI_ERR_COMM);
  return_errors();
  CHECK_ERROR(MPI_File_set_errhandler(MPI_FILE_NULL, handler), MPI_ERR_ERRHANDLER);
  CHECK_SUCCESS(MPI_Errhandler_free(&handler));
}

static void windows_have_handlers(void) {
  MPI_Errhandler handler;
  MPI_Errhandler got;
  MPI_Win win;
  CHECK_SUCCESS(MPI_Win_create(NULL, 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win));
  CHECK_SUCCESS(MPI_Win_get_errhandler(win, &got));
  check_and_free(&got, MPI_ERRORS_ARE_FATAL);
  CHECK_SUCCESS(MPI_Win_create_errhandler(on_win_error, &handler));
  CHECK_SUCCESS(MPI_Win_set_errhandler(win, handler));
  CHECK_SUCCESS(MPI_Win_call_errhandler(win, MPI_ERR_RMA_SYNC));
  CHECK_RAISED(win, MPI_ERR_RMA_SYNC);
  CHECK_SUCCESS(MPI_Errhandler_free(&handler));
  CHECK_SUCCESS(MPI_Win_free(&win));
}

static void files_start_with_the_handler_of_the_null_file(void) {
  MPI_Errhandler handler;
  MPI_Errhandler got;
  MPI_File file;
  CHECK_SUCCESS(MPI_File_get_errhandler(MPI_FILE_NULL, &got));
  check_and_free(&got, MPI_ERRORS_RETURN);
  CHECK_SUCCESS(MPI_File_create_errhandler(on_file_error, &handler));
  CHECK_SUCCESS(MPI_File_set_errhandler(MPI_FILE_NULL, handler));
  CHECK_ERROR(MPI_File_open(MPI_COMM_SELF, "/no/such/file", MPI_MODE_RDONLY, MPI_INFO_NULL, &file),
              MPI_ERR_NO_SUCH_FILE);
  CHECK_RAISED(MPI_FILE_NULL, MPI_ERR_NO_SUCH_FILE);
  CHECK_SUCCESS(MPI_File_open(MPI_COMM_SELF, "/proc/self/exe", MPI_MODE_RDONLY, MPI_INFO_NULL, &file));
  CHECK_SUCCESS(MPI_File_call_errhandler(file, MPI_ERR_IO));
  CHECK_RAISED(file, MPI_ERR_IO);
  CHECK_SUCCESS(MPI_Errhandler_free(&handler));
  CHECK_SUCCESS(MPI_File_close(&file));
}

static void sessions_have_handlers(void) {
  MPI_Errhandler handler;
  MPI_Errhandler got;
  MPI_Session session;
  CHECK_SUCCESS(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ABORT, &session));
  CHECK_SUCCESS(MPI_Session_get_errhandler(session, &got));
  check_and_free(&got, MPI_ERRORS_ABORT);
  CHECK_SUCCESS(MPI_Session_create_errhandler(on_session_error, &handler));
  CHECK_SUCCESS(MPI_Session_set_errhandler(session, handler));
  CHECK_SUCCESS(MPI_Session_call_errhandler(session, MPI_ERR_SESSION));
  CHECK_RAISED(session, MPI_ERR_SESSION);
  CHECK_SUCCESS(MPI_Errhandler_free(&handler));
  CHECK_SUCCESS(MPI_Session_finalize(&session));
}

static const char* string_of(int code) {
  static char text[MPI_MAX_ERROR_STRING];
  int length = -1;
  CHECK_SUCCESS(MPI_Error_string(code, text, &length));
  CHECK_EQUAL(length, strlen(text));
  return text;
}

static int last_used_code(void) {
  int* code = NULL;
  int flag = 0;
  CHECK_SUCCESS(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_LASTUSEDCODE, (void*)&code, &flag));
  return *code;
}

static void strings_name_the_class_and_the_latest_cause(void) {
  int error_class = -1;
  for (int code = MPI_SUCCESS; code <= MPI_ERR_ABI; ++code) {
    CHECK(strncmp(string_of(code), "MPI_", 4) == 0);
    CHECK_ERROR(code, code);
  }
  CHECK_ERROR(MPI_T_ERR_INVALID, MPI_T_ERR_INVALID);
  const char* text = string_of(MPI_Send(NULL, 0, MPI_INT, 99, 0, MPI_COMM_WORLD));
  CHECK(strstr(text, "MPI_ERR_RANK") && strstr(text, "MPI_Send") && strstr(text, "99"));
  CHECK_ERROR(MPI_Error_class(-5, &error_class), MPI_ERR_ARG);
}

static void users_add_and_remove_classes_codes_and_strings(void) {
  int error_class = 0;
  int code = 0;
  CHECK_SUCCESS(MPI_Add_error_class(&error_class));
  CHECK(error_class > MPI_ERR_LASTCODE && last_used_code() == error_class);
  CHECK_SUCCESS(MPI_Add_error_code(error_class, &code));
  CHECK_ERROR(code, error_class);
  CHECK_TEXT(string_of(code), "");
  CHECK_SUCCESS(MPI_Add_error_string(code, "the mesh is tangled"));
  CHECK_TEXT(string_of(code), "the mesh is tangled");

  CHECK_ERROR(MPI_Add_error_string(MPI_ERR_RANK, "mine"), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Remove_error_class(error_class), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Remove_error_code(code), MPI_ERR_ARG);
  CHECK_SUCCESS(MPI_Remove_error_string(code));
  CHECK_SUCCESS(MPI_Remove_error_code(code));
  CHECK_SUCCESS(MPI_Remove_error_class(error_class));
  CHECK_EQUAL(last_used_code(), MPI_ERR_LASTCODE);
  CHECK_ERROR(MPI_Error_class(code, &error_class), MPI_ERR_ARG);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  until_comm_self_has_a_handler_that_of_the_world_serves_and_may_change_the_code();
  return_errors();
  a_handler_is_inherited_and_outlives_its_handle();
  errors_without_an_object_go_to_comm_self();
  windows_have_handlers();
  files_start_with_the_handler_of_the_null_file();
  sessions_have_handlers();
  strings_name_the_class_and_the_latest_cause();
  users_add_and_remove_classes_codes_and_strings();
  return MPI_Finalize();
}
