/* use_file ACTION PATH, where ACTION is:
 *   write        each rank writes its letter, at its place
 *   careless     the same, without a look at any error code
 *   bad_view     the same, through a view that is refused
 *   read         each rank prints the letters that it reads, which lie between the others'
 *   preallocate  writes a header to a write-only file, and reserves 1 MiB */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

static int rank;
static int size;

static void read_interleaved(MPI_File file) {
  char letters[5] = "";
  MPI_Datatype spaced;
  MPI_Type_create_resized(MPI_CHAR, 0, size, &spaced);
  MPI_Type_commit(&spaced);
  MPI_File_set_view(file, rank, MPI_CHAR, spaced, "native", MPI_INFO_NULL);
  MPI_File_read_all(file, letters, 4, MPI_CHAR, MPI_STATUS_IGNORE);
  printf("%d %s\n", rank, letters);
  MPI_Type_free(&spaced);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int reads = strcmp(argv[1], "read") == 0;
  const int bad_view = strcmp(argv[1], "bad_view") == 0;
  const char letter = (char)('A' + rank);
  MPI_File file;
  if (strcmp(argv[1], "careless") != 0 && !bad_view) MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  MPI_File_open(MPI_COMM_WORLD, argv[2], reads ? MPI_MODE_RDONLY : MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                &file);
  if (reads) {
    read_interleaved(file);
  } else {
    MPI_File_set_view(file, rank, MPI_CHAR, MPI_CHAR, bad_view ? "naive" : "native", MPI_INFO_NULL);
    MPI_File_write_all(file, &letter, 1, MPI_CHAR, MPI_STATUS_IGNORE);
  }
  if (strcmp(argv[1], "preallocate") == 0) {
    MPI_File_set_size(file, 10000);
    MPI_File_preallocate(file, 100);
    MPI_File_preallocate(file, 1 << 20);
  }
  MPI_File_close(&file);
  return MPI_Finalize();
}
