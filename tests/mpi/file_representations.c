// Files in external32 and in representations that the user registers.
//
// ranks: 1 3
// variants: none
#include "scratch_files.h"

enum { record = 2, items = 50 * record };

static int rank;
static int size;

static long value_at(int index) { return index - 20L; }

// Writes longs that have gaps in memory, in records, and reads them back up to the end of the file.
static void write_and_read_longs(MPI_File file, const char* representation, MPI_Aint size_in_file) {
  long values[items + 1][2] = {{0}};
  MPI_Datatype spaced;
  MPI_Status status;
  CHECK_SUCCESS(MPI_Type_create_resized(MPI_LONG, 0, sizeof values[0], &spaced));
  CHECK_SUCCESS(MPI_Type_commit(&spaced));
  CHECK_SUCCESS(MPI_File_set_size(file, 0));
  view_records(file, record, MPI_LONG, representation);
  for (int i = 0; i < items; ++i) values[i][0] = value_at((((i / record * size) + rank) * record) + (i % record));
  CHECK_SUCCESS(MPI_File_write_all(file, values, items, spaced, &status));
  CHECK_EQUAL(count_in(&status, spaced), items);
  settle(file);
  CHECK_EQUAL(file_size(file), size_in_file * items * size);

  long back[items + 1][2] = {{0}};
  CHECK_SUCCESS(MPI_File_read_at_all(file, 0, back, items + 1, spaced, &status));
  CHECK_EQUAL(count_in(&status, spaced), items);
  CHECK(memcmp(back, values, sizeof back) == 0);
  CHECK_SUCCESS(MPI_File_read_at(file, 3, back, 1, MPI_LONG, &status));
  CHECK_EQUAL(back[0][0], values[3][0]);
  CHECK_SUCCESS(MPI_Type_free(&spaced));
}

static void strides_in_items_scale_and_those_in_bytes_do_not(MPI_File file) {
  MPI_Datatype by_items;
  MPI_Datatype by_bytes;
  MPI_Aint extent = 0;
  MPI_Count large_extent = 0;
  CHECK_SUCCESS(MPI_Type_vector(2, 1, 3, MPI_LONG, &by_items));
  CHECK_SUCCESS(MPI_Type_create_hvector(2, 1, 25, MPI_LONG, &by_bytes));
  CHECK_SUCCESS(MPI_File_get_type_extent(file, by_items, &extent));
  CHECK_SUCCESS(MPI_File_get_type_extent_c(file, by_bytes, &large_extent));
  CHECK(extent == 16 && large_extent == 29);
  CHECK_SUCCESS(MPI_Type_free(&by_items));
  CHECK_SUCCESS(MPI_Type_free(&by_bytes));
}

static void external32_is_big_endian_with_its_own_sizes(MPI_File file) {
  write_and_read_longs(file, "external32", 4);
  strides_in_items_scale_and_those_in_bytes_do_not(file);
  view_bytes(file);
  for (int i = 0; i < items * size; ++i) {
    unsigned char b[4];
    CHECK_SUCCESS(MPI_File_read(file, b, 4, MPI_BYTE, MPI_STATUS_IGNORE));
    CHECK_EQUAL((int)(((unsigned)b[0] << 24) | (b[1] << 16) | (b[2] << 8) | b[3]), value_at(i));
  }
}

// The user's representation: a long is a line of six characters. Its state is the code that conversions return.
enum { line_bytes = 6 };

static int line_extent(MPI_Datatype type, MPI_Aint* extent, void* state) {
  (void)state;
  *extent = type == MPI_LONG ? line_bytes : 0;
  return MPI_SUCCESS;
}

static long* long_at(void* base, MPI_Datatype type, MPI_Offset index) {
  MPI_Aint lower = 0;
  MPI_Aint extent = 0;
  CHECK_SUCCESS(MPI_Type_get_extent(type, &lower, &extent));
  return (long*)((char*)base + (index * extent));
}

static int write_lines_c(void* base, MPI_Datatype type, MPI_Count count, void* lines, MPI_Offset position,
                         void* state) {
  for (MPI_Count i = 0; i < count; ++i) {
    char line[32];
    (void)snprintf(line, sizeof line, "%5ld\n", *long_at(base, type, position + i));
    memcpy((char*)lines + (i * line_bytes), line, line_bytes);
  }
  return *(int*)state;
}

static int read_lines_c(void* base, MPI_Datatype type, MPI_Count count, void* lines, MPI_Offset position, void* state) {
  for (MPI_Count i = 0; i < count; ++i)
    *long_at(base, type, position + i) = strtol((char*)lines + (i * line_bytes), NULL, 10);
  return *(int*)state;
}

static int write_lines(void* base, MPI_Datatype type, int count, void* lines, MPI_Offset position, void* state) {
  return write_lines_c(base, type, count, lines, position, state);
}

static int read_lines(void* base, MPI_Datatype type, int count, void* lines, MPI_Offset position, void* state) {
  return read_lines_c(base, type, count, lines, position, state);
}

static int native_extent(MPI_Datatype type, MPI_Aint* extent, void* state) {
  (void)state;
  MPI_Aint lower = 0;
  return MPI_Type_get_extent(type, &lower, extent);
}

static void a_registered_representation_converts(MPI_File file) {
  static int code = MPI_SUCCESS;
  CHECK_SUCCESS(MPI_Register_datarep("lines", read_lines, write_lines, line_extent, &code));
  CHECK_SUCCESS(MPI_Register_datarep_c("large lines", read_lines_c, write_lines_c, line_extent, &code));
  CHECK_SUCCESS(MPI_Register_datarep("same", MPI_CONVERSION_FN_NULL, MPI_CONVERSION_FN_NULL, native_extent, NULL));
  CHECK_SUCCESS(MPI_Register_datarep("lazy", MPI_CONVERSION_FN_NULL, MPI_CONVERSION_FN_NULL, line_extent, NULL));
  CHECK_ERROR(MPI_Register_datarep("lines", read_lines, write_lines, line_extent, NULL), MPI_ERR_DUP_DATAREP);
  CHECK_ERROR(MPI_Register_datarep("native", read_lines, write_lines, line_extent, NULL), MPI_ERR_DUP_DATAREP);
  CHECK_ERROR(MPI_Register_datarep("endless", read_lines, write_lines, NULL, NULL), MPI_ERR_ARG);
  write_and_read_longs(file, "same", sizeof(long));
  write_and_read_longs(file, "large lines", line_bytes);
  write_and_read_longs(file, "lines", line_bytes);

  long value = 1;
  code = MPI_ERR_OTHER;
  CHECK_ERROR(MPI_File_write_at(file, 0, &value, 1, MPI_LONG, MPI_STATUS_IGNORE), MPI_ERR_CONVERSION);
  CHECK_ERROR(MPI_File_read_at_all(file, 0, &value, 1, MPI_LONG, MPI_STATUS_IGNORE), MPI_ERR_CONVERSION);
  CHECK_ERROR(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "lines", MPI_INFO_NULL), MPI_ERR_CONVERSION);
  view_records(file, record, MPI_LONG, "lazy");
  CHECK_ERROR(MPI_File_write_at(file, 0, &value, 1, MPI_LONG, MPI_STATUS_IGNORE), MPI_ERR_CONVERSION);
  char text[13] = "";
  view_bytes(file);
  CHECK_SUCCESS(MPI_File_read(file, text, 12, MPI_CHAR, MPI_STATUS_IGNORE));
  CHECK_TEXT(text, "  -20\n  -19\n");
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  rank = rank_in(MPI_COMM_WORLD);
  size = size_of(MPI_COMM_WORLD);
  MPI_File file = open_scratch_file(MPI_COMM_WORLD, "representations");
  external32_is_big_endian_with_its_own_sizes(file);
  a_registered_representation_converts(file);
  CHECK_SUCCESS(MPI_File_close(&file));
  MPI_Finalize();
}
