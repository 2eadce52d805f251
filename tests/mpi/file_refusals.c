// What follows a refused call on a file, in a program that goes on regardless.
//
// ranks: 1 3
#include "scratch_files.h"

static int rank;
static int size;

static void check_nothing_moves(MPI_File file) {
  MPI_Request request;
  int value = 0;
  CHECK_ERROR(MPI_File_write(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_IO);
  CHECK_ERROR(MPI_File_write_all(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_IO);
  CHECK_ERROR(MPI_File_write_at_all_begin(file, 0, &value, 1, MPI_INT), MPI_ERR_IO);
  CHECK_ERROR(MPI_File_write_ordered(file, &value, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_IO);
  CHECK_ERROR(MPI_File_iwrite_shared(file, &value, 1, MPI_INT, &request), MPI_ERR_IO);
  CHECK_ERROR(MPI_File_read_at(file, 0, &value, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_IO);
  CHECK_EQUAL(file_size(file), 0);
}

static void after_a_refused_view_nothing_moves_until_one_is_set(void) {
  MPI_File file = open_scratch_file(MPI_COMM_WORLD, "view");
  const int last = rank == size - 1;
  MPI_Datatype uncommitted;
  CHECK_SUCCESS(MPI_Type_contiguous(2, MPI_INT, &uncommitted));
  CHECK_ERROR(MPI_File_set_view(file, 8L * rank, MPI_INT, uncommitted, "native", MPI_INFO_NULL), MPI_ERR_TYPE);
  check_nothing_moves(file);
  view_bytes(file);
  CHECK_ERROR(MPI_File_set_view(file, last ? -4 : 4L * rank, MPI_INT, MPI_INT, "native", MPI_INFO_NULL), MPI_ERR_ARG);
  check_nothing_moves(file);
  view_bytes(file);
  CHECK_ERROR(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", last ? (MPI_Info)0 : MPI_INFO_NULL), MPI_ERR_INFO);
  check_nothing_moves(file);
  CHECK_SUCCESS(MPI_Barrier(MPI_COMM_WORLD));
  view_records(file, 1, MPI_INT, "native");
  CHECK_SUCCESS(MPI_File_write_all(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE));
  settle(file);
  CHECK_EQUAL(file_size(file), 4 * size);
  CHECK_SUCCESS(MPI_Type_free(&uncommitted));
  CHECK_SUCCESS(MPI_File_close(&file));
}

static void after_a_refused_seek_nothing_moves_at_that_pointer(void) {
  MPI_File file = open_scratch_file(MPI_COMM_WORLD, "seek");
  char letter = 0;
  CHECK_ERROR(MPI_File_seek(file, -8, MPI_SEEK_SET), MPI_ERR_ARG);
  CHECK_ERROR(MPI_File_write(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE), MPI_ERR_IO);
  CHECK_SUCCESS(MPI_File_read_at(file, 0, &letter, 1, MPI_CHAR, MPI_STATUS_IGNORE));
  CHECK_ERROR(MPI_File_seek_shared(file, 8, rank == size - 1 ? -77 : MPI_SEEK_SET), MPI_ERR_ARG);
  CHECK_ERROR(MPI_File_write_shared(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE), MPI_ERR_IO);
  CHECK_EQUAL(file_size(file), 0);
  CHECK_SUCCESS(MPI_File_seek_shared(file, size, MPI_SEEK_SET));
  CHECK_SUCCESS(MPI_File_write_shared(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE));
  CHECK_SUCCESS(MPI_File_seek(file, rank, MPI_SEEK_SET));
  CHECK_SUCCESS(MPI_File_write(file, "x", 1, MPI_CHAR, MPI_STATUS_IGNORE));
  settle(file);
  CHECK_EQUAL(file_size(file), 2 * size);
  CHECK_SUCCESS(MPI_File_close(&file));
}

// Rank 0 is the aggregator, and its own access is the one that is refused.
static void a_collective_access_that_one_rank_gets_wrong_serves_the_others(void) {
  enum { items = 500 };
  MPI_File file = open_scratch_file(MPI_COMM_WORLD, "collective");
  const int expected = rank == 0 ? MPI_ERR_COUNT : MPI_SUCCESS;
  int values[items];
  for (int i = 0; i < items; ++i) values[i] = rank + 1;
  set_hint(file, "cb_nodes", "1");
  view_records(file, 1, MPI_INT, "native");
  CHECK_ERROR(MPI_File_write_all(file, values, rank == 0 ? -1 : items, MPI_INT, MPI_STATUS_IGNORE), expected);
  settle(file);
  CHECK_SUCCESS(MPI_File_read_at_all(file, 0, values, items, MPI_INT, MPI_STATUS_IGNORE));
  for (int i = 0; size > 1 && i < items; ++i) CHECK_EQUAL(values[i], rank == 0 ? 0 : rank + 1);
  view_bytes(file);
  CHECK_ERROR(MPI_File_write_ordered(file, values, rank == 0 ? -1 : 1, MPI_INT, MPI_STATUS_IGNORE), expected);
  MPI_Offset position = -1;
  CHECK_SUCCESS(MPI_File_get_position_shared(file, &position));
  CHECK_EQUAL(position, 4 * (size - 1));
  CHECK_SUCCESS(MPI_File_close(&file));
}

static void representations_may_be_named_in_capitals(void) {
  MPI_File file = open_scratch_file(MPI_COMM_WORLD, "capitals");
  MPI_Aint extent = 0;
  view_records(file, 1, MPI_LONG, "NATIVE");
  view_records(file, 1, MPI_LONG, "INTERNAL");
  view_records(file, 1, MPI_LONG, "EXTERNAL32");
  CHECK_SUCCESS(MPI_File_get_type_extent(file, MPI_LONG, &extent));
  CHECK_EQUAL(extent, 4);
  CHECK_SUCCESS(MPI_File_close(&file));
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  rank = rank_in(MPI_COMM_WORLD);
  size = size_of(MPI_COMM_WORLD);
  after_a_refused_view_nothing_moves_until_one_is_set();
  after_a_refused_seek_nothing_moves_at_that_pointer();
  a_collective_access_that_one_rank_gets_wrong_serves_the_others();
  representations_may_be_named_in_capitals();
  MPI_Finalize();
}
