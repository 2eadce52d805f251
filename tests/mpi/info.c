// Info objects, before, during and after the life of MPI.
// ranks: 1 3
// variants: none
#include "hints.h"

static int count_keys(MPI_Info info) {
  int count = -1;
  CHECK_SUCCESS(MPI_Info_get_nkeys(info, &count));
  return count;
}

static void keys_keep_their_order_through_changes_and_copies(void) {
  MPI_Info info;
  MPI_Info copy;
  char key[MPI_MAX_INFO_KEY];
  CHECK_SUCCESS(MPI_Info_create(&info));
  CHECK_SUCCESS(MPI_Info_set(info, "c", "1"));
  CHECK_SUCCESS(MPI_Info_set(info, "a", "2"));
  CHECK_SUCCESS(MPI_Info_set(info, "b", "3"));
  CHECK_SUCCESS(MPI_Info_set(info, "c", "4"));
  CHECK_SUCCESS(MPI_Info_dup(info, &copy));
  CHECK_SUCCESS(MPI_Info_delete(info, "a"));
  CHECK_EQUAL(count_keys(info), 2);
  CHECK_EQUAL(count_keys(copy), 3);
  CHECK_SUCCESS(MPI_Info_get_nthkey(info, 1, key));
  CHECK_TEXT(key, "b");
  CHECK_SUCCESS(MPI_Info_get_nthkey(copy, 0, key));
  CHECK_TEXT(key, "c");
  CHECK_HINT(copy, "c", "4");
  CHECK_SUCCESS(MPI_Info_free(&info));
  CHECK_SUCCESS(MPI_Info_free(&copy));
  CHECK(info == MPI_INFO_NULL);
}

static void values_are_cut_to_the_buffer(MPI_Info info) {
  char value[8] = "unset";
  int flag = 0;
  int length = 0;
  CHECK_SUCCESS(MPI_Info_set(info, "key", "0123456789"));
  CHECK_SUCCESS(MPI_Info_get_string(info, "key", &length, value, &flag));
  CHECK(flag && length == 11);
  CHECK_TEXT(value, "unset");
  length = 4;
  CHECK_SUCCESS(MPI_Info_get_string(info, "key", &length, value, &flag));
  CHECK_EQUAL(length, 11);
  CHECK_TEXT(value, "012");
  CHECK_SUCCESS(MPI_Info_get(info, "key", 4, value, &flag));
  CHECK_TEXT(value, "0123");
  CHECK_SUCCESS(MPI_Info_get_valuelen(info, "key", &length, &flag));
  CHECK_EQUAL(length, 10);
  CHECK_SUCCESS(MPI_Info_get_string(info, "KEY", &length, value, &flag));
  CHECK(!flag && length == 10);
}

static void bad_arguments_have_their_classes(MPI_Info info) {
  char text[MPI_MAX_INFO_VAL + 2] = "";
  MPI_Info environment = MPI_INFO_ENV;
  memset(text, 'x', sizeof text - 1);
  CHECK_ERROR(MPI_Info_set(info, text, "value"), MPI_ERR_INFO_KEY);
  CHECK_ERROR(MPI_Info_set(info, "", "value"), MPI_ERR_INFO_KEY);
  CHECK_ERROR(MPI_Info_set(info, "key", text), MPI_ERR_INFO_VALUE);
  CHECK_ERROR(MPI_Info_set(MPI_INFO_NULL, "key", "value"), MPI_ERR_INFO);
  CHECK_ERROR(MPI_Info_delete(info, "absent"), MPI_ERR_INFO_NOKEY);
  CHECK_ERROR(MPI_Info_get_nthkey(info, 1, text), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Info_free(&environment), MPI_ERR_INFO);
  CHECK_HINT(info, "key", "0123456789");
}

static void the_environment_is_described(const char* program) {
  char size[16];
  MPI_Info hardware;
  (void)snprintf(size, sizeof size, "%d", size_of(MPI_COMM_WORLD));
  CHECK_HINT(MPI_INFO_ENV, "maxprocs", size);
  CHECK_HINT(MPI_INFO_ENV, "command", program);
  CHECK_SUCCESS(MPI_Get_hw_resource_info(&hardware));
  CHECK_HINT(hardware, "hwloc://Machine", "true");
  CHECK_SUCCESS(MPI_Info_free(&hardware));
}

int main(int argc, char** argv) {
  MPI_Info info;
  keys_keep_their_order_through_changes_and_copies();
  CHECK_SUCCESS(MPI_Info_create_env(argc, argv, &info));
  CHECK_HINT(info, "command", argv[0]);
  const int keys_before_init = count_keys(info);
  CHECK_SUCCESS(MPI_Info_free(&info));

  MPI_Init(&argc, &argv);
  return_errors();
  CHECK_SUCCESS(MPI_Info_create_env(argc, argv, &info));
  CHECK_EQUAL(count_keys(info), keys_before_init);
  CHECK_SUCCESS(MPI_Info_free(&info));
  CHECK_SUCCESS(MPI_Info_create(&info));
  values_are_cut_to_the_buffer(info);
  bad_arguments_have_their_classes(info);
  the_environment_is_described(argv[0]);
  MPI_Finalize();

  CHECK_HINT(info, "key", "0123456789");
  return MPI_Info_free(&info);
}
