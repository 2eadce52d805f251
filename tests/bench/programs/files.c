// All ranks write interleaved records to a file in the working directory, BYTES each; see benchmark.h.
#include "benchmark.h"

enum { record_bytes = 256 };

static const char path[] = "strided.data";
static MPI_File file;

static void open_file(void) {
  require(bytes % record_bytes == 0, "BYTES must be a multiple of 256");
  make_buffers(bytes, (size_t)size * bytes);
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
  MPI_Datatype records;
  MPI_Type_vector(bytes / record_bytes, record_bytes, size * record_bytes, MPI_BYTE, &records);
  MPI_Type_commit(&records);
  MPI_File_set_view(file, (MPI_Offset)rank * record_bytes, MPI_BYTE, records, "native", MPI_INFO_NULL);
  MPI_Type_free(&records);
}

static void close_file(void) { MPI_File_close(&file); }
static void strided_write(void) { MPI_File_write_at_all(file, 0, sent, bytes, MPI_BYTE, MPI_STATUS_IGNORE); }

static bool verify_file(void) {
  MPI_File_sync(file);
  MPI_Barrier(MPI_COMM_WORLD);
  FILE* stream = fopen(path, "rb");
  if (!stream) return false;
  bool right = fread(received, bytes, size, stream) == (size_t)size;
  for (size_t record = 0; right && record < (size_t)size * bytes / record_bytes; record++) {
    right = holds(record * record_bytes, (int)(record % size), record / size * record_bytes, record_bytes);
  }
  return fclose(stream) == 0 && right;
}

static double gigabytes_per_second(double seconds) { return (double)size * bytes / seconds / 1e9; }

static const struct Test tests[] = {
    {"strided_write", open_file, strided_write, verify_file, gigabytes_per_second, close_file},
    {NULL},
};

int main(int argc, char** argv) { return run_benchmark(tests, argc, argv); }
