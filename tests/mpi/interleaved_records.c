// Ranks write records of 100 bytes between each other's, into pages that all of them have read, and damage none. On NFS
// that is where caching clients go wrong: `./dev nfs` runs it there. It prints the time of the collective write.
//
// ranks: 2 4
// variants: tcp
#include "scratch_files.h"

enum { record_bytes = 100, records = 20000, records_alone = 100 };

static int rank;
static int size;

static char byte_of(int turn, int owner, int record) { return (char)((turn * 50) + (owner * 10) + (record % 7) + 1); }

static void fill(char* data, int turn) {
  for (int i = 0; i < records * record_bytes; ++i) data[i] = byte_of(turn, rank, i / record_bytes);
}

// The first records are those of the second turn.
static void check_whole_file(MPI_File file, int rewritten) {
  const int bytes = size * records * record_bytes;
  char* all = malloc(bytes);
  settle(file);
  view_bytes(file);
  CHECK_EQUAL(file_size(file), bytes);
  CHECK_SUCCESS(MPI_File_read(file, all, bytes, MPI_BYTE, MPI_STATUS_IGNORE));
  for (int i = 0; i < size * records; ++i) {
    char expected[record_bytes];
    memset(expected, byte_of(i / size < rewritten, i % size, i / size), sizeof expected);
    CHECK(memcmp(&all[(size_t)i * record_bytes], expected, sizeof expected) == 0);
  }
  free(all);
}

static char data[records * record_bytes];

static void together_and_alone_no_record_is_damaged(MPI_File file) {
  fill(data, 0);
  view_records(file, record_bytes, MPI_BYTE, "native");
  const double start = MPI_Wtime();
  CHECK_SUCCESS(MPI_File_write_all(file, data, sizeof data, MPI_BYTE, MPI_STATUS_IGNORE));
  CHECK_SUCCESS(MPI_File_sync(file));
  if (rank == 0) printf("%zu bytes in %.3f s\n", size * sizeof data, MPI_Wtime() - start);
  check_whole_file(file, 0);

  fill(data, 1);
  view_records(file, record_bytes, MPI_BYTE, "native");
  CHECK_SUCCESS(MPI_File_write(file, data, records_alone * record_bytes, MPI_BYTE, MPI_STATUS_IGNORE));
  check_whole_file(file, records_alone);
}

static void together_and_alone_a_full_disk_is_an_error(MPI_File file) {
  view_records(file, record_bytes, MPI_BYTE, "native");
  CHECK_ERROR(MPI_File_write_all(file, data, sizeof data, MPI_BYTE, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE);
  CHECK_ERROR(MPI_File_write(file, data, sizeof data, MPI_BYTE, MPI_STATUS_IGNORE), MPI_ERR_NO_SPACE);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  rank = rank_in(MPI_COMM_WORLD);
  size = size_of(MPI_COMM_WORLD);
  MPI_File file = open_scratch_file(MPI_COMM_WORLD, "records");
  if (argc > 1 && strcmp(argv[1], "--expect-full-disk") == 0) {
    together_and_alone_a_full_disk_is_an_error(file);
  } else {
    together_and_alone_no_record_is_damaged(file);
  }
  CHECK_SUCCESS(MPI_File_close(&file));
  MPI_Finalize();
}
