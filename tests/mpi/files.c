// Opening and closing files, their sizes, hints, views and pointers, atomic mode, and bad arguments.
// An argument sets the turns of the atomic test, for slow file systems.
//
// ranks: 1 3
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "scratch_files.h"

static int rank;
static int size;

static MPI_Offset position_of(MPI_File file) {
  MPI_Offset position = -1;
  CHECK_SUCCESS(MPI_File_get_position(file, &position));
  return position;
}

static MPI_Offset shared_position_of(MPI_File file) {
  MPI_Offset position = -1;
  CHECK_SUCCESS(MPI_File_get_position_shared(file, &position));
  return position;
}

static int try_open(const char* path, int mode, MPI_File* file) {
  return MPI_File_open(MPI_COMM_WORLD, path, mode, MPI_INFO_NULL, file);
}

static void modes_decide_what_is_allowed(void) {
  char path[path_capacity];
  scratch_path(MPI_COMM_WORLD, "modes", path);
  MPI_File file;
  MPI_Info info;
  int value = 0;
  CHECK_ERROR(try_open(path, MPI_MODE_RDWR, &file), MPI_ERR_NO_SUCH_FILE);
  CHECK(file == MPI_FILE_NULL);
  CHECK_SUCCESS(MPI_Info_create(&info));
  CHECK_SUCCESS(MPI_Info_set(info, "file_perm", "0600"));
  CHECK_SUCCESS(MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_CREATE | MPI_MODE_WRONLY, info, &file));
  CHECK_SUCCESS(MPI_Info_free(&info));
  struct stat status;
  CHECK(stat(path, &status) == 0 && (status.st_mode & 0777) == 0600);
  CHECK_SUCCESS(MPI_File_get_amode(file, &value));
  CHECK_EQUAL(value, MPI_MODE_CREATE | MPI_MODE_WRONLY);
  CHECK_SUCCESS(MPI_File_write_ordered(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE));
  CHECK_ERROR(MPI_File_read(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_ACCESS);
  CHECK_SUCCESS(MPI_File_close(&file));
  CHECK(file == MPI_FILE_NULL);

  CHECK_ERROR(try_open(path, MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR, &file), MPI_ERR_FILE_EXISTS);
  char prefixed[path_capacity + 4];
  (void)snprintf(prefixed, sizeof prefixed, "ufs:%s", path);
  CHECK_SUCCESS(try_open(prefixed, MPI_MODE_RDONLY | MPI_MODE_APPEND, &file));
  CHECK(position_of(file) == 4L * size && shared_position_of(file) == 4L * size);
  CHECK_ERROR(MPI_File_write(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_READ_ONLY);
  CHECK_ERROR(MPI_File_set_size(file, 0), MPI_ERR_ACCESS);
  CHECK_SUCCESS(MPI_File_close(&file));

  CHECK_SUCCESS(try_open(path, MPI_MODE_RDONLY | MPI_MODE_SEQUENTIAL | MPI_MODE_DELETE_ON_CLOSE, &file));
  CHECK_ERROR(MPI_File_seek(file, 0, MPI_SEEK_SET), MPI_ERR_UNSUPPORTED_OPERATION);
  CHECK_ERROR(MPI_File_read_at(file, 0, &value, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_UNSUPPORTED_OPERATION);
  CHECK_SUCCESS(MPI_File_read_ordered(file, &value, rank == 0 && size > 1, MPI_INT, MPI_STATUS_IGNORE));
  CHECK_SUCCESS(MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
  CHECK_SUCCESS(MPI_File_read_ordered(file, &value, rank == 0, MPI_INT, MPI_STATUS_IGNORE));
  if (rank == 0) CHECK_EQUAL(value, size > 1);
  CHECK_SUCCESS(MPI_File_close(&file));
  CHECK_ERROR(MPI_File_delete(path, MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE);

  scratch_path(MPI_COMM_SELF, "own", path);
  CHECK_SUCCESS(MPI_File_open(MPI_COMM_SELF, path, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
  CHECK_SUCCESS(MPI_File_close(&file));
  CHECK_SUCCESS(MPI_File_delete(path, MPI_INFO_NULL));
  CHECK(access(path, F_OK) != 0);
}

static void a_failed_open_fails_everywhere(void) {
  MPI_File file;
  CHECK_ERROR(try_open(rank == size - 1 ? "/dev/null/file" : "/dev/null", MPI_MODE_RDONLY, &file), MPI_ERR_BAD_FILE);
  CHECK_ERROR(try_open("/", MPI_MODE_RDONLY, &file), MPI_ERR_BAD_FILE);
  CHECK_ERROR(try_open("/dev/null", MPI_MODE_RDONLY | MPI_MODE_CREATE, &file), MPI_ERR_AMODE);
  CHECK_ERROR(try_open("/dev/null", MPI_MODE_RDONLY | MPI_MODE_WRONLY, &file), MPI_ERR_AMODE);
  CHECK_ERROR(try_open("/dev/null", MPI_MODE_RDWR | MPI_MODE_SEQUENTIAL, &file), MPI_ERR_AMODE);
  CHECK_ERROR(try_open(NULL, MPI_MODE_RDONLY, &file), MPI_ERR_ARG);
  if (size > 1) CHECK_ERROR(try_open("/dev/null", rank ? MPI_MODE_RDONLY : MPI_MODE_RDWR, &file), MPI_ERR_NOT_SAME);
  CHECK_ERROR(MPI_File_close(&file), MPI_ERR_FILE);
}

static void sizes_change(void) {
  MPI_File file = open_scratch_file(MPI_COMM_WORLD, "sizes");
  CHECK_SUCCESS(MPI_File_write_at(file, rank, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE));
  CHECK_SUCCESS(MPI_File_preallocate(file, 100000));
  CHECK_SUCCESS(MPI_File_preallocate(file, 10));
  CHECK_EQUAL(file_size(file), 100000);
  CHECK_SUCCESS(MPI_File_set_size(file, size));
  CHECK_EQUAL(file_size(file), size);
  char kept = 0;
  CHECK_SUCCESS(MPI_File_read_at(file, rank, &kept, 1, MPI_CHAR, MPI_STATUS_IGNORE));
  CHECK_EQUAL(kept, 'x');
  CHECK_ERROR(MPI_File_set_size(file, -1), MPI_ERR_ARG);
  if (size > 1) CHECK_ERROR(MPI_File_set_size(file, rank), MPI_ERR_NOT_SAME);
  CHECK_SUCCESS(MPI_File_close(&file));
}

static void check_hint(MPI_File file, const char* key, const char* expected) {
  MPI_Info info;
  char value[64] = "";
  int length = sizeof value;
  int found = 0;
  CHECK_SUCCESS(MPI_File_get_info(file, &info));
  CHECK_SUCCESS(MPI_Info_get_string(info, key, &length, value, &found));
  CHECK_TEXT(value, expected);
  CHECK_SUCCESS(MPI_Info_free(&info));
}

static void a_file_reports_its_group_and_hints(void) {
  MPI_File file = open_scratch_file(MPI_COMM_WORLD, "hints");
  MPI_Group group;
  int group_rank = -1;
  CHECK_SUCCESS(MPI_File_get_group(file, &group));
  CHECK_SUCCESS(MPI_Group_rank(group, &group_rank));
  CHECK_EQUAL(group_rank, rank);
  CHECK_SUCCESS(MPI_Group_free(&group));
  set_hint(file, "cb_buffer_size", rank == 0 ? "1000" : "2000");
  set_hint(file, "cb_buffer_size", "many");
  set_hint(file, "cb_nodes", "1");
  set_hint(file, "cb_nodes", "0");
  set_hint(file, "unheard_of", "1");
  check_hint(file, "cb_buffer_size", "1000");
  check_hint(file, "cb_nodes", "1");
  check_hint(file, "collective_buffering", "true");
  check_hint(file, "unheard_of", "");
  CHECK_SUCCESS(MPI_File_close(&file));
}

static void pointers_count_the_etypes_of_the_view(void) {
  MPI_File file = open_scratch_file(MPI_COMM_WORLD, "pointers");
  CHECK_SUCCESS(MPI_File_set_size(file, (3L * 8 * size) + 4));  // three rounds of records, and one int
  view_records(file, 2, MPI_INT, "native");
  CHECK_SUCCESS(MPI_File_seek(file, 0, MPI_SEEK_END));
  CHECK_EQUAL(position_of(file), rank == 0 ? 7 : 6);
  CHECK_SUCCESS(MPI_File_seek(file, 5, MPI_SEEK_SET));
  CHECK_SUCCESS(MPI_File_seek(file, -2, MPI_SEEK_CUR));
  CHECK_ERROR(MPI_File_seek(file, -4, MPI_SEEK_CUR), MPI_ERR_ARG);
  CHECK_ERROR(MPI_File_seek(file, 0, -77), MPI_ERR_ARG);
  CHECK_EQUAL(position_of(file), 3);
  MPI_Offset offset = 0;
  CHECK_SUCCESS(MPI_File_get_byte_offset(file, 3, &offset));
  CHECK_EQUAL(offset, (8 * size) + (8 * rank) + 4);

  MPI_Datatype etype;
  MPI_Datatype filetype;
  char representation[MPI_MAX_DATAREP_STRING];
  CHECK_SUCCESS(MPI_File_get_view(file, &offset, &etype, &filetype, representation));
  CHECK(offset == 0 && etype == MPI_INT);
  CHECK_TEXT(representation, "native");
  CHECK_SUCCESS(MPI_File_set_view(file, 8, etype, filetype, "internal", MPI_INFO_NULL));
  CHECK_SUCCESS(MPI_Type_free(&filetype));
  CHECK_EQUAL(position_of(file), 0);
  CHECK_SUCCESS(MPI_File_get_byte_offset(file, 2, &offset));
  CHECK_EQUAL(offset, 8 + (8 * size) + (8 * rank));

  CHECK_SUCCESS(MPI_File_set_view(file, 4, MPI_DOUBLE, MPI_DOUBLE, "native", MPI_INFO_NULL));
  CHECK_SUCCESS(MPI_File_seek_shared(file, -1, MPI_SEEK_END));
  CHECK_SUCCESS(MPI_File_seek_shared(file, -1, MPI_SEEK_CUR));
  CHECK_ERROR(MPI_File_seek_shared(file, -1, MPI_SEEK_SET), MPI_ERR_ARG);
  CHECK_EQUAL(shared_position_of(file), (3 * size) - 2);
  view_bytes(file);
  CHECK_EQUAL(shared_position_of(file), 0);
  CHECK_SUCCESS(MPI_File_close(&file));
}

static void bad_views_and_accesses_are_refused(void) {
  MPI_File file = open_scratch_file(MPI_COMM_WORLD, "bad");
  MPI_Status status;
  int value = 0;
  CHECK_ERROR(MPI_File_set_view(file, rank == 0 ? -8 : 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL), MPI_ERR_ARG);
  CHECK_ERROR(MPI_File_set_view(file, 0, MPI_INT, MPI_SHORT, "native", MPI_INFO_NULL), MPI_ERR_TYPE);
  CHECK_ERROR(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "naive", MPI_INFO_NULL), MPI_ERR_UNSUPPORTED_DATAREP);
  CHECK_ERROR(MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native", MPI_INFO_NULL),
              MPI_ERR_ARG);
  view_records(file, 1, MPI_INT, "native");
  CHECK_ERROR(MPI_File_write(file, &value, 3, MPI_BYTE, &status), MPI_ERR_TYPE);
  CHECK_ERROR(MPI_File_write(file, &value, -1, MPI_INT, &status), MPI_ERR_COUNT);
  CHECK_ERROR(MPI_File_write(file, NULL, 1, MPI_INT, &status), MPI_ERR_BUFFER);
  CHECK_ERROR(MPI_File_write_at(file, -1, &value, 1, MPI_INT, &status), MPI_ERR_ARG);
  CHECK_ERROR(MPI_File_write_at(file, INT64_MAX / 2, &value, 1, MPI_INT, &status), MPI_ERR_ARG);
  CHECK_ERROR(MPI_File_read_all_end(file, &value, &status), MPI_ERR_IO);
  CHECK(position_of(file) == 0 && file_size(file) == 0);
  CHECK_SUCCESS(MPI_File_read_all_begin(file, &value, 1, MPI_INT));
  CHECK_ERROR(MPI_File_read_all_begin(file, &value, 1, MPI_INT), MPI_ERR_IO);
  CHECK_ERROR(MPI_File_write_all_end(file, &value, &status), MPI_ERR_IO);
  CHECK_ERROR(MPI_File_close(&file), MPI_ERR_IO);
  CHECK_SUCCESS(MPI_File_read_all_end(file, &value, &status));
  CHECK_SUCCESS(MPI_File_close(&file));
}

static void only_a_read_only_view_may_repeat_bytes(void) {
  char path[path_capacity];
  scratch_path(MPI_COMM_WORLD, "repeats", path);
  MPI_Datatype repeating;
  CHECK_SUCCESS(MPI_Type_vector(2, 3, 1, MPI_CHAR, &repeating));
  CHECK_SUCCESS(MPI_Type_commit(&repeating));
  MPI_File file;
  CHECK_SUCCESS(try_open(path, MPI_MODE_CREATE | MPI_MODE_WRONLY, &file));
  CHECK_ERROR(MPI_File_set_view(file, 0, MPI_CHAR, repeating, "native", MPI_INFO_NULL), MPI_ERR_IO);
  view_bytes(file);
  CHECK_SUCCESS(MPI_File_write(file, "abcdefgh", rank == 0 ? 8 : 0, MPI_CHAR, MPI_STATUS_IGNORE));
  CHECK_SUCCESS(MPI_File_close(&file));
  CHECK_SUCCESS(try_open(path, MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE, &file));
  CHECK_SUCCESS(MPI_File_set_view(file, 0, MPI_CHAR, repeating, "native", MPI_INFO_NULL));
  char text[16] = "";
  CHECK_SUCCESS(MPI_File_read_all(file, text, 15, MPI_CHAR, MPI_STATUS_IGNORE));
  CHECK_TEXT(text, "abcbcdefgfgh");
  CHECK_SUCCESS(MPI_File_close(&file));
  CHECK_SUCCESS(MPI_Type_free(&repeating));
}

// All write and read the same many runs at once. No read may see parts of two writes.
static void atomic_accesses_do_not_mix(int turns) {
  enum { runs = 200 };
  MPI_File file = open_scratch_file(MPI_COMM_WORLD, "atomic");
  MPI_Datatype spaced;
  CHECK_SUCCESS(MPI_Type_create_resized(MPI_INT, 0, 64, &spaced));
  CHECK_SUCCESS(MPI_Type_commit(&spaced));
  CHECK_SUCCESS(MPI_File_set_view(file, 0, MPI_INT, spaced, "native", MPI_INFO_NULL));
  int atomic = -1;
  CHECK_SUCCESS(MPI_File_get_atomicity(file, &atomic));
  CHECK_EQUAL(atomic, 0);
  CHECK_SUCCESS(MPI_File_set_atomicity(file, 1));
  CHECK_SUCCESS(MPI_File_get_atomicity(file, &atomic));
  CHECK_EQUAL(atomic, 1);
  int values[runs];
  for (int turn = 0; turn < turns; ++turn) {
    for (int i = 0; i < runs; ++i) values[i] = (turn * size) + rank;
    CHECK_SUCCESS(turn % 2 ? MPI_File_write_at(file, 0, values, runs, MPI_INT, MPI_STATUS_IGNORE)
                           : MPI_File_write_at_all(file, 0, values, runs, MPI_INT, MPI_STATUS_IGNORE));
    CHECK_SUCCESS(MPI_File_read_at(file, 0, values, runs, MPI_INT, MPI_STATUS_IGNORE));
    for (int i = 1; i < runs; ++i) CHECK_EQUAL(values[i], values[0]);
  }
  CHECK_SUCCESS(MPI_Type_free(&spaced));
  CHECK_SUCCESS(MPI_File_close(&file));
}

static void a_full_disk_is_an_error_on_the_call(void) {
  static const char data[20000];
  MPI_File file;
  MPI_Status status;
  MPI_Request request;
  CHECK_SUCCESS(try_open("/dev/full", MPI_MODE_WRONLY, &file));
  CHECK_ERROR(MPI_File_write(file, data, sizeof data, MPI_BYTE, &status), MPI_ERR_NO_SPACE);
  CHECK_EQUAL(count_in(&status, MPI_BYTE), 0);
  CHECK_ERROR(MPI_File_iwrite_shared(file, data, sizeof data, MPI_BYTE, &request), MPI_ERR_NO_SPACE);
  set_hint(file, "cb_nodes", "1");  // the others learn of it, though they never touch the file
  view_records(file, 100, MPI_BYTE, "native");
  CHECK_ERROR(MPI_File_write_all(file, data, sizeof data, MPI_BYTE, &status), MPI_ERR_NO_SPACE);
  int code = MPI_File_iwrite_all(file, data, sizeof data, MPI_BYTE, &request);
  if (code == MPI_SUCCESS) code = MPI_Wait(&request, &status);
  CHECK_ERROR(code, MPI_ERR_NO_SPACE);
  CHECK_SUCCESS(MPI_File_close(&file));
}

// The kernel cuts such a write short without an error, as it does when the disk fills up.
static void a_write_that_fits_only_in_part_is_an_error(void) {
  static const char data[20000];
  MPI_File file = open_scratch_file(MPI_COMM_SELF, "limited");
  struct rlimit limit;
  CHECK(getrlimit(RLIMIT_FSIZE, &limit) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
  CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){10000, limit.rlim_max}) == 0);
  CHECK_ERROR(MPI_File_write(file, data, sizeof data, MPI_BYTE, MPI_STATUS_IGNORE), MPI_ERR_IO);
  CHECK(setrlimit(RLIMIT_FSIZE, &limit) == 0);
  CHECK_SUCCESS(MPI_File_close(&file));
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  rank = rank_in(MPI_COMM_WORLD);
  size = size_of(MPI_COMM_WORLD);
  modes_decide_what_is_allowed();
  a_failed_open_fails_everywhere();
  sizes_change();
  a_file_reports_its_group_and_hints();
  pointers_count_the_etypes_of_the_view();
  bad_views_and_accesses_are_refused();
  only_a_read_only_view_may_repeat_bytes();
  atomic_accesses_do_not_mix(argc > 1 ? (int)strtol(argv[1], NULL, 10) : 40);
  a_full_disk_is_an_error_on_the_call();
  a_write_that_fits_only_in_part_is_an_error();
  MPI_Finalize();
}
