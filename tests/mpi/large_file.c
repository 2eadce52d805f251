// 3 GiB move in one call, though the kernel takes less than 2 GiB at a time. The buffer is one small piece of memory,
// mapped many times in a row, whose size divides no power of two.
//
// variants: none
#define _GNU_SOURCE
#include <sys/mman.h>

#include "scratch_files.h"

static const MPI_Count piece_bytes = 3L << 20;
static const MPI_Count total_bytes = 3L << 30;

static char* repeated_piece(void) {
  const int memory = memfd_create("piece", 0);
  CHECK(memory >= 0 && ftruncate(memory, piece_bytes) == 0);
  char* buffer = mmap(NULL, total_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(buffer != MAP_FAILED);
  for (MPI_Count offset = 0; offset < total_bytes; offset += piece_bytes) {
    CHECK(mmap(buffer + offset, piece_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED | MAP_POPULATE, memory,
               0) != MAP_FAILED);
  }
  close(memory);
  return buffer;
}

int main(int argc, char** argv) {
#ifdef __SANITIZE_THREAD__
  puts("skipped: TSan's shadow of the buffers would take 24 GiB");
  return 0;
#endif
  MPI_Init(&argc, &argv);
  char* written = repeated_piece();
  char* read = repeated_piece();
  for (MPI_Count i = 0; i < piece_bytes / 4; ++i) ((int*)written)[i] = (int)i + 1;
  MPI_File file = open_scratch_file(MPI_COMM_SELF, "large");
  MPI_Status status;
  CHECK_SUCCESS(MPI_File_write_c(file, written, total_bytes, MPI_BYTE, &status));
  CHECK_EQUAL(count_in(&status, MPI_BYTE), total_bytes);
  CHECK_EQUAL(file_size(file), total_bytes);
  for (MPI_Count offset = 0; offset < total_bytes; offset += piece_bytes) {
    CHECK_SUCCESS(MPI_File_read_at_c(file, offset, read, piece_bytes, MPI_BYTE, MPI_STATUS_IGNORE));
    CHECK(memcmp(read, written, piece_bytes) == 0);
  }

  CHECK_SUCCESS(MPI_File_read_at_all(file, 4, read, (int)(total_bytes / 4), MPI_INT, &status));
  CHECK_EQUAL(count_in(&status, MPI_BYTE), total_bytes - 4);
  CHECK(memcmp(read, written + 4, piece_bytes) == 0);
  CHECK_SUCCESS(MPI_File_close(&file));
  MPI_Finalize();
}
