// The tool interface: settings, counters, categories and events.
// ranks: 2
#include "check.h"

static char name[64];
static char help[256];
static int name_length;
static int help_length;

// The arguments through which the *_get_info functions return a name and a help text.
#define NAME name, (name_length = sizeof name, &name_length)
#define HELP help, (help_length = sizeof help, &help_length)

static void settings_are_read_as_text(void) {
  MPI_T_cvar_handle handle;
  MPI_Datatype type;
  char value[256];
  int index = -1;
  int number = 0;
  CHECK_SUCCESS(MPI_T_cvar_get_index("on_deadlock", &index));
  CHECK_SUCCESS(MPI_T_cvar_get_info(index, NAME, NULL, &type, NULL, HELP, NULL, &number));
  CHECK_TEXT(name, "on_deadlock");
  CHECK(type == MPI_CHAR && number == MPI_T_SCOPE_READONLY && help_length == (int)strlen(help) + 1);
  CHECK_SUCCESS(MPI_T_cvar_handle_alloc(index, NULL, &handle, &number));
  CHECK(number <= (int)sizeof value);
  CHECK_SUCCESS(MPI_T_cvar_read(handle, value));
  CHECK_TEXT(value, "abort");
  CHECK_EQUAL(MPI_T_cvar_write(handle, "ignore"), MPI_T_ERR_CVAR_SET_NEVER);
  CHECK_SUCCESS(MPI_T_cvar_handle_free(&handle));
  CHECK_EQUAL(MPI_T_cvar_read(handle, value), MPI_T_ERR_INVALID_HANDLE);
  CHECK_EQUAL(MPI_T_cvar_get_index("node_timeout", &index), MPI_T_ERR_INVALID_NAME);
  CHECK_EQUAL(MPI_T_cvar_handle_alloc(99, NULL, &handle, &number), MPI_T_ERR_INVALID_INDEX);
}

static MPI_T_pvar_session session;

static MPI_T_pvar_handle watch(const char* variable, int variable_class) {
  MPI_T_pvar_handle handle;
  MPI_Datatype type;
  int index = -1;
  int number = 0;
  CHECK_SUCCESS(MPI_T_pvar_get_index(variable, variable_class, &index));
  CHECK_SUCCESS(MPI_T_pvar_get_info(index, NAME, NULL, NULL, &type, NULL, HELP, NULL, NULL, &number, NULL));
  CHECK_TEXT(name, variable);
  CHECK(type == MPI_UNSIGNED_LONG_LONG && number == (variable_class == MPI_T_PVAR_CLASS_LEVEL));
  CHECK_SUCCESS(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &number));
  CHECK_EQUAL(number, 1);
  return handle;
}

static unsigned long long value_of(MPI_T_pvar_handle handle) {
  unsigned long long value = 999;
  CHECK_SUCCESS(MPI_T_pvar_read(session, handle, &value));
  return value;
}

static void send_12_bytes(void) {
  int data[6] = {0};
  CHECK_SUCCESS(MPI_Sendrecv(data, 3, MPI_INT, 0, 0, &data[3], 3, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE));
}

static void counters_count_while_they_run(void) {
  MPI_T_pvar_handle bytes = watch("bytes_sent", MPI_T_PVAR_CLASS_COUNTER);
  unsigned long long value = 100;
  send_12_bytes();
  CHECK_SUCCESS(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));
  send_12_bytes();
  CHECK_SUCCESS(MPI_T_pvar_stop(session, bytes));
  send_12_bytes();
  CHECK_EQUAL(value_of(bytes), 12);
  CHECK_SUCCESS(MPI_T_pvar_write(session, bytes, &value));
  CHECK_SUCCESS(MPI_T_pvar_start(session, bytes));
  send_12_bytes();
  CHECK_SUCCESS(MPI_T_pvar_readreset(session, bytes, &value));
  CHECK_EQUAL(value, 112);
  send_12_bytes();
  CHECK_EQUAL(value_of(bytes), 12);
  CHECK_SUCCESS(MPI_T_pvar_reset(session, bytes));
  CHECK_EQUAL(value_of(bytes), 0);
  CHECK_SUCCESS(MPI_T_pvar_handle_free(session, &bytes));
  CHECK_EQUAL(MPI_T_pvar_read(session, bytes, &value), MPI_T_ERR_INVALID_HANDLE);
}

static void levels_can_only_be_read(void) {
  MPI_T_pvar_handle posted = watch("posted_receives", MPI_T_PVAR_CLASS_LEVEL);
  MPI_Request request;
  CHECK_SUCCESS(MPI_Irecv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &request));
  CHECK_EQUAL(value_of(posted), 1);
  CHECK_SUCCESS(MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF));
  CHECK_SUCCESS(MPI_Wait(&request, MPI_STATUS_IGNORE));
  CHECK_EQUAL(value_of(posted), 0);
  CHECK_EQUAL(MPI_T_pvar_stop(session, posted), MPI_T_ERR_PVAR_NO_STARTSTOP);
  CHECK_EQUAL(MPI_T_pvar_reset(session, posted), MPI_T_ERR_PVAR_NO_WRITE);
}

static void check_category(const char* category, int (*count_all)(int*), int (*list)(int, int, int*)) {
  int indices[32] = {0};
  int counts[4];
  int index = -1;
  int total = 0;
  CHECK_SUCCESS(MPI_T_category_get_index(category, &index));
  CHECK_SUCCESS(MPI_T_category_get_info(index, NAME, HELP, &counts[0], &counts[1], &counts[2]));
  CHECK_SUCCESS(MPI_T_category_get_num_events(index, &counts[3]));
  CHECK_TEXT(name, category);
  CHECK_SUCCESS(count_all(&total));
  CHECK(total > 0 && total == counts[0] + counts[1] + counts[2] + counts[3]);
  indices[total - 1] = -1;
  CHECK_SUCCESS(MPI_T_category_get_categories(index, 32, indices));
  CHECK_EQUAL(indices[total - 1], -1);
  CHECK_SUCCESS(list(index, 32, indices));
  CHECK_EQUAL(indices[total - 1], total - 1);
}

static void everything_is_in_a_category(void) {
  int numbers[] = {-1, -2};
  CHECK_SUCCESS(MPI_T_category_changed(&numbers[0]));
  check_category("settings", MPI_T_cvar_get_num, MPI_T_category_get_cvars);
  check_category("counters", MPI_T_pvar_get_num, MPI_T_category_get_pvars);
  check_category("events", MPI_T_event_get_num, MPI_T_category_get_events);
  CHECK_SUCCESS(MPI_T_category_changed(&numbers[1]));
  CHECK_EQUAL(numbers[0], numbers[1]);
  CHECK_SUCCESS(MPI_T_category_get_num(numbers));
  CHECK_EQUAL(numbers[0], 3);
}

static void check_no_hints(MPI_Info* info) {
  int count = -1;
  CHECK_SUCCESS(MPI_Info_get_nkeys(*info, &count));
  CHECK_EQUAL(count, 0);
  CHECK_SUCCESS(MPI_Info_free(info));
}

static void events_describe_their_data(int event) {
  MPI_Datatype types[3];
  MPI_Aint offsets[3];
  MPI_T_enum elements;
  MPI_Info info;
  MPI_Count ticks = 0;
  int number = 3;
  CHECK_SUCCESS(MPI_T_event_get_info(event, NAME, NULL, types, offsets, &number, &elements, &info, HELP, NULL));
  CHECK(number == 3 && types[2] == MPI_INT && offsets[2] == 2 * sizeof(int));
  check_no_hints(&info);
  CHECK_SUCCESS(MPI_T_enum_get_info(elements, &number, NAME));
  CHECK_EQUAL(number, 3);
  CHECK_SUCCESS(MPI_T_enum_get_item(elements, 1, &number, NAME));
  CHECK_TEXT(name, "size");
  CHECK_EQUAL(MPI_T_enum_get_info(MPI_T_ENUM_NULL, &number, NAME), MPI_T_ERR_INVALID_HANDLE);
  CHECK_SUCCESS(MPI_T_source_get_num(&number));
  CHECK_SUCCESS(MPI_T_source_get_info(number - 1, NAME, HELP, NULL, &ticks, NULL, NULL));
  CHECK_EQUAL(ticks, 1000000000);
}

struct Heard {
  MPI_T_event_registration registration;
  int events;
  MPI_Count dropped;
  int freed;
};

static void on_event(MPI_T_event_instance event, MPI_T_event_registration registration, MPI_T_cb_safety safety,
                     void* user_data) {
  struct Heard* heard = user_data;
  MPI_Count times[2];
  int data[3];
  int number = -1;
  CHECK(registration == heard->registration && safety == MPI_T_CB_REQUIRE_THREAD_SAFE);
  CHECK_SUCCESS(MPI_T_event_copy(event, data));
  CHECK(data[0] == rank_in(MPI_COMM_WORLD) && data[1] == 2 && data[2] == 0);
  CHECK_SUCCESS(MPI_T_event_read(event, 1, &number));
  CHECK_EQUAL(number, 2);
  CHECK_SUCCESS(MPI_T_event_get_source(event, &number));
  CHECK_SUCCESS(MPI_T_event_get_timestamp(event, &times[0]));
  CHECK_SUCCESS(MPI_T_source_get_timestamp(number, &times[1]));
  CHECK(times[0] > 0 && times[0] <= times[1]);
  ++heard->events;
}

static void on_dropped(MPI_Count count, MPI_T_event_registration registration, int source, MPI_T_cb_safety safety,
                       void* user_data) {
  struct Heard* heard = user_data;
  CHECK(registration == heard->registration && source == 0 && safety == MPI_T_CB_REQUIRE_THREAD_SAFE);
  heard->dropped += count;
}

static void on_free(MPI_T_event_registration registration, MPI_T_cb_safety safety, void* user_data) {
  struct Heard* heard = user_data;
  heard->freed = registration == heard->registration && safety == MPI_T_CB_REQUIRE_NONE;
}

static void make_a_communicator(void) {
  MPI_Comm comm;
  CHECK_SUCCESS(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
  CHECK_SUCCESS(MPI_Comm_free(&comm));
}

static void only_callbacks_that_are_safe_enough_hear_an_event(int event) {
  const MPI_T_cb_safety safe = MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE;
  struct Heard heard = {0};
  MPI_Info info;
  CHECK_SUCCESS(MPI_T_event_handle_alloc(event, NULL, MPI_INFO_NULL, &heard.registration));
  CHECK_SUCCESS(MPI_T_event_set_dropped_handler(heard.registration, on_dropped));
  CHECK_SUCCESS(
      MPI_T_event_register_callback(heard.registration, MPI_T_CB_REQUIRE_NONE, MPI_INFO_NULL, &heard, on_event));
  make_a_communicator();
  CHECK(heard.events == 0 && heard.dropped == 1);
  CHECK_SUCCESS(MPI_T_event_register_callback(heard.registration, safe, MPI_INFO_NULL, &heard, on_event));
  make_a_communicator();

  CHECK_SUCCESS(MPI_T_event_handle_set_info(heard.registration, MPI_INFO_ENV));
  CHECK_SUCCESS(MPI_T_event_handle_get_info(heard.registration, &info));
  check_no_hints(&info);
  CHECK_SUCCESS(MPI_T_event_callback_set_info(heard.registration, safe, MPI_INFO_ENV));
  CHECK_SUCCESS(MPI_T_event_callback_get_info(heard.registration, safe, &info));
  check_no_hints(&info);

  CHECK_SUCCESS(MPI_T_event_handle_free(heard.registration, &heard, on_free));
  make_a_communicator();
  CHECK(heard.events == 1 && heard.dropped == 1 && heard.freed);
  CHECK_EQUAL(MPI_T_event_handle_free(heard.registration, NULL, NULL), MPI_T_ERR_INVALID_HANDLE);
}

int main(int argc, char** argv) {
  int number = 0;
  CHECK_EQUAL(MPI_T_cvar_get_num(&number), MPI_T_ERR_NOT_INITIALIZED);
  CHECK_SUCCESS(MPI_T_init_thread(MPI_THREAD_MULTIPLE, &number));
  CHECK_EQUAL(number, MPI_THREAD_MULTIPLE);
  everything_is_in_a_category();
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &number);
  settings_are_read_as_text();
  CHECK_SUCCESS(MPI_T_pvar_session_create(&session));
  counters_count_while_they_run();
  levels_can_only_be_read();
  CHECK_SUCCESS(MPI_T_pvar_session_free(&session));
  CHECK_EQUAL(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES), MPI_T_ERR_INVALID_SESSION);
  CHECK_SUCCESS(MPI_T_event_get_index("communicator_created", &number));
  events_describe_their_data(number);
  only_callbacks_that_are_safe_enough_hear_an_event(number);
  MPI_Finalize();
  CHECK_SUCCESS(MPI_T_finalize());
  CHECK_EQUAL(MPI_T_finalize(), MPI_T_ERR_NOT_INITIALIZED);
  return 0;
}
