// Attributes and names of communicators, datatypes and windows.
// ranks: 2
// variants: none
#include "check.h"

static char letters[] = "abcdefgh";  // values point into it
static char deleted[16];             // the letters of the values deleted so far
static int refusal = MPI_SUCCESS;    // what callbacks return for the value 'h'

static int on_delete(const char* value) {
  if (*value == 'h' && refusal != MPI_SUCCESS) return refusal;
  deleted[strlen(deleted)] = *value;
  return MPI_SUCCESS;
}

static int copy_next(void* extra, char* value, void* copy, int* flag) {
  CHECK(extra == letters);
  *(char**)copy = value + 1;
  *flag = 1;
  return *value == 'h' ? refusal : MPI_SUCCESS;
}

static int copy_of_comm(MPI_Comm comm, int key, void* extra, void* value, void* copy, int* flag) {
  void* stored = NULL;
  CHECK_SUCCESS(MPI_Comm_get_attr(comm, key, (void*)&stored, flag));
  CHECK(stored == value);
  return copy_next(extra, value, copy, flag);
}

static int delete_of_comm(MPI_Comm comm, int key, void* value, void* extra) {
  CHECK(size_of(comm) > 0 && key != MPI_KEYVAL_INVALID && extra == letters);
  return on_delete(value);
}

static int copy_of_type(MPI_Datatype type, int key, void* extra, void* value, void* copy, int* flag) {
  CHECK(type != MPI_DATATYPE_NULL && key != MPI_KEYVAL_INVALID);
  return copy_next(extra, value, copy, flag);
}

static int delete_of_type(MPI_Datatype type, int key, void* value, void* extra) {
  CHECK(type != MPI_DATATYPE_NULL && key != MPI_KEYVAL_INVALID && extra == letters);
  return on_delete(value);
}

static int delete_of_win(MPI_Win win, int key, void* value, void* extra) {
  CHECK(win != MPI_WIN_NULL && key != MPI_KEYVAL_INVALID && extra == letters);
  return on_delete(value);
}

#define CHECK_DELETED(expected) CHECK_TEXT(deleted, expected), memset(deleted, 0, sizeof deleted)

static void* attribute(MPI_Comm comm, int key) {
  void* value = NULL;
  int flag = 0;
  CHECK_SUCCESS(MPI_Comm_get_attr(comm, key, (void*)&value, &flag));
  return flag ? value : NULL;
}

static int new_key(MPI_Comm_copy_attr_function* copy) {
  int key = MPI_KEYVAL_INVALID;
  CHECK_SUCCESS(MPI_Comm_create_keyval(copy, delete_of_comm, &key, letters));
  return key;
}

static void duplicates_get_what_the_callbacks_give(void) {
  int keys[] = {new_key(copy_of_comm), new_key(MPI_COMM_DUP_FN), new_key(MPI_COMM_NULL_COPY_FN)};
  MPI_Comm first;
  MPI_Comm second;
  CHECK_SUCCESS(MPI_Comm_dup(MPI_COMM_WORLD, &first));
  for (size_t index = 0; index < 3; ++index) CHECK_SUCCESS(MPI_Comm_set_attr(first, keys[index], &letters[2 * index]));
  CHECK_SUCCESS(MPI_Comm_dup(first, &second));
  CHECK(attribute(second, keys[0]) == &letters[1]);
  CHECK(attribute(second, keys[1]) == &letters[2]);
  CHECK(attribute(second, keys[2]) == NULL);

  CHECK_SUCCESS(MPI_Comm_set_attr(second, keys[0], &letters[6]));
  CHECK_SUCCESS(MPI_Comm_delete_attr(second, keys[1]));
  CHECK_DELETED("bc");
  for (int index = 0; index < 3; ++index) CHECK_SUCCESS(MPI_Comm_free_keyval(&keys[index]));
  CHECK_EQUAL(keys[0], MPI_KEYVAL_INVALID);
  CHECK_SUCCESS(MPI_Comm_free(&first));
  CHECK_SUCCESS(MPI_Comm_free(&second));
  CHECK_DELETED("ecag");
}

static void a_failing_callback_fails_the_call_and_loses_nothing(void) {
  int keys[] = {new_key(copy_of_comm), new_key(copy_of_comm)};
  MPI_Comm first;
  MPI_Comm second;
  CHECK_SUCCESS(MPI_Comm_dup(MPI_COMM_WORLD, &first));
  CHECK_SUCCESS(MPI_Comm_set_attr(first, keys[0], &letters[0]));
  CHECK_SUCCESS(MPI_Comm_set_attr(first, keys[1], &letters[7]));
  refusal = MPI_ERR_IO;
  CHECK_ERROR(MPI_Comm_dup(first, &second), MPI_ERR_IO);
  CHECK(second == MPI_COMM_NULL);
  CHECK_DELETED("b");
  CHECK_ERROR(MPI_Comm_free(&first), MPI_ERR_IO);
  CHECK(attribute(first, keys[1]) == &letters[7]);
  refusal = MPI_SUCCESS;
  CHECK_SUCCESS(MPI_Comm_free(&first));
  CHECK_DELETED("ha");
  for (int index = 0; index < 2; ++index) CHECK_SUCCESS(MPI_Comm_free_keyval(&keys[index]));
}

static void the_old_functions_share_keys_with_the_new(void) {
  int key = MPI_KEYVAL_INVALID;
  int flag = 0;
  void* value = NULL;
  CHECK_SUCCESS(MPI_Keyval_create(MPI_DUP_FN, delete_of_comm, &key, letters));
  CHECK_SUCCESS(MPI_Attr_put(MPI_COMM_WORLD, key, letters));
  CHECK_SUCCESS(MPI_Attr_get(MPI_COMM_WORLD, key, (void*)&value, &flag));
  CHECK(flag && value == letters && attribute(MPI_COMM_WORLD, key) == letters);
  CHECK_SUCCESS(MPI_Attr_delete(MPI_COMM_WORLD, key));
  CHECK_DELETED("a");
  const int stale = key;
  CHECK_SUCCESS(MPI_Keyval_free(&key));
  CHECK_ERROR(MPI_Attr_put(MPI_COMM_WORLD, stale, letters), MPI_ERR_KEYVAL);
}

static void predefined_attributes_can_only_be_read(void) {
  CHECK(*(int*)attribute(MPI_COMM_WORLD, MPI_TAG_UB) >= 32767);
  CHECK_EQUAL(*(int*)attribute(MPI_COMM_WORLD, MPI_HOST), MPI_PROC_NULL);
  CHECK_EQUAL(*(int*)attribute(MPI_COMM_WORLD, MPI_IO), MPI_ANY_SOURCE);
  CHECK_EQUAL(*(int*)attribute(MPI_COMM_WORLD, MPI_WTIME_IS_GLOBAL), 0);
  CHECK_EQUAL(*(int*)attribute(MPI_COMM_WORLD, MPI_APPNUM), 0);
  const int* universe = attribute(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE);
  CHECK(universe == NULL || *universe > size_of(MPI_COMM_WORLD));
  CHECK_ERROR(MPI_Comm_set_attr(MPI_COMM_WORLD, MPI_TAG_UB, letters), MPI_ERR_KEYVAL);
  CHECK_ERROR(MPI_Comm_delete_attr(MPI_COMM_WORLD, MPI_TAG_UB), MPI_ERR_KEYVAL);
}

static void datatypes_have_attributes_and_names(void) {
  MPI_Datatype first;
  MPI_Datatype second;
  char name[MPI_MAX_OBJECT_NAME];
  void* value = NULL;
  int key = 0;
  int number = 0;
  CHECK_SUCCESS(MPI_Type_create_keyval(copy_of_type, delete_of_type, &key, letters));
  CHECK_ERROR(MPI_Comm_set_attr(MPI_COMM_WORLD, key, letters), MPI_ERR_KEYVAL);
  CHECK_SUCCESS(MPI_Type_contiguous(2, MPI_INT, &first));
  CHECK_SUCCESS(MPI_Type_set_attr(first, key, letters));
  CHECK_SUCCESS(MPI_Type_dup(first, &second));
  CHECK_SUCCESS(MPI_Type_get_attr(second, key, (void*)&value, &number));
  CHECK(number && value == &letters[1]);
  CHECK_SUCCESS(MPI_Type_set_name(first, "pair"));
  CHECK_SUCCESS(MPI_Type_get_name(first, name, &number));
  CHECK_TEXT(name, "pair");
  CHECK_SUCCESS(MPI_Type_get_name(MPI_DOUBLE, name, &number));
  CHECK_TEXT(name, "MPI_DOUBLE");
  CHECK_SUCCESS(MPI_Type_delete_attr(first, key));
  CHECK_SUCCESS(MPI_Type_free_keyval(&key));
  CHECK_SUCCESS(MPI_Type_free(&first));
  CHECK_SUCCESS(MPI_Type_free(&second));
  CHECK_DELETED("ab");
}

static void* window_attribute(MPI_Win win, int key) {
  void* value = NULL;
  int flag = 0;
  CHECK_SUCCESS(MPI_Win_get_attr(win, key, (void*)&value, &flag));
  return flag ? value : NULL;
}

static void windows_have_attributes_and_names(void) {
  MPI_Win win;
  char name[MPI_MAX_OBJECT_NAME];
  int key = 0;
  int length = 0;
  CHECK_SUCCESS(MPI_Win_create(letters, 8, 2, MPI_INFO_NULL, MPI_COMM_WORLD, &win));
  CHECK(window_attribute(win, MPI_WIN_BASE) == letters);
  CHECK_EQUAL(*(MPI_Aint*)window_attribute(win, MPI_WIN_SIZE), 8);
  CHECK_EQUAL(*(int*)window_attribute(win, MPI_WIN_DISP_UNIT), 2);
  CHECK_EQUAL(*(int*)window_attribute(win, MPI_WIN_CREATE_FLAVOR), MPI_WIN_FLAVOR_CREATE);
  CHECK_EQUAL(*(int*)window_attribute(win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
  CHECK_SUCCESS(MPI_Win_set_name(win, "halo"));
  CHECK_SUCCESS(MPI_Win_get_name(win, name, &length));
  CHECK_TEXT(name, "halo");

  CHECK_SUCCESS(MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, delete_of_win, &key, letters));
  CHECK_SUCCESS(MPI_Win_set_attr(win, key, &letters[3]));
  CHECK(window_attribute(win, key) == &letters[3]);
  CHECK_SUCCESS(MPI_Win_delete_attr(win, key));
  CHECK(window_attribute(win, key) == NULL);
  CHECK_SUCCESS(MPI_Win_set_attr(win, key, &letters[4]));
  CHECK_SUCCESS(MPI_Win_free_keyval(&key));
  CHECK_SUCCESS(MPI_Win_free(&win));
  CHECK_DELETED("de");
}

static void names_are_cut_and_not_copied(void) {
  char name[2 * MPI_MAX_OBJECT_NAME] = "";
  int length = 0;
  MPI_Comm copy;
  CHECK_SUCCESS(MPI_Comm_get_name(MPI_COMM_WORLD, name, &length));
  CHECK_TEXT(name, "MPI_COMM_WORLD");
  CHECK_SUCCESS(MPI_Comm_get_name(MPI_COMM_NULL, name, &length));
  CHECK_TEXT(name, "MPI_COMM_NULL");
  CHECK_SUCCESS(MPI_Comm_dup(MPI_COMM_WORLD, &copy));
  CHECK_SUCCESS(MPI_Comm_get_name(copy, name, &length));
  CHECK_EQUAL(length, 0);
  CHECK_SUCCESS(MPI_Comm_set_name(copy, " rows  "));
  CHECK_SUCCESS(MPI_Comm_get_name(copy, name, &length));
  CHECK_TEXT(name, " rows");
  memset(name, 'x', sizeof name - 1);
  CHECK_SUCCESS(MPI_Comm_set_name(copy, name));
  CHECK_SUCCESS(MPI_Comm_get_name(copy, name, &length));
  CHECK_EQUAL(length, MPI_MAX_OBJECT_NAME - 1);
  CHECK_SUCCESS(MPI_Comm_free(&copy));
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  return_errors();
  duplicates_get_what_the_callbacks_give();
  a_failing_callback_fails_the_call_and_loses_nothing();
  the_old_functions_share_keys_with_the_new();
  predefined_attributes_can_only_be_read();
  datatypes_have_attributes_and_names();
  windows_have_attributes_and_names();
  names_are_cut_and_not_copied();

  CHECK_SUCCESS(MPI_Comm_set_attr(MPI_COMM_SELF, new_key(copy_of_comm), &letters[0]));
  CHECK_SUCCESS(MPI_Comm_set_attr(MPI_COMM_WORLD, new_key(copy_of_comm), &letters[2]));
  CHECK_SUCCESS(MPI_Comm_set_attr(MPI_COMM_SELF, new_key(copy_of_comm), &letters[1]));
  CHECK_SUCCESS(MPI_Finalize());
  CHECK_TEXT(deleted, "bac");
  return 0;
}
