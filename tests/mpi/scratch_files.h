/* Files for tests. They lie in the job's session directory, so they go away with the job however it ends, or in
 * $TEST_FILES_DIR to try another file system. */
#ifndef MPID_TESTS_SCRATCH_FILES_H
#define MPID_TESTS_SCRATCH_FILES_H

#include <unistd.h>

#include "check.h"

enum { path_capacity = 1024 };

/* Collective. */
static inline void scratch_path(MPI_Comm comm, const char* name, char path[path_capacity]) {
  const char* directory = getenv("TEST_FILES_DIR");
  if (!directory) directory = getenv("MPID_SESSION_DIR");
  (void)snprintf(path, path_capacity, "%s/%s.%d.%d", directory ? directory : ".", name, rank_in(MPI_COMM_WORLD),
                 (int)getpid());
  CHECK_SUCCESS(MPI_Bcast(path, path_capacity, MPI_CHAR, 0, comm));
}

static inline MPI_File open_scratch_file(MPI_Comm comm, const char* name) {
  char path[path_capacity];
  scratch_path(comm, name, path);
  MPI_File file = MPI_FILE_NULL;
  CHECK_SUCCESS(MPI_File_open(comm, path, MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                              MPI_INFO_NULL, &file));
  return file;
}

/* Afterwards each process reads what any has written. */
static inline void settle(MPI_File file) {
  CHECK_SUCCESS(MPI_File_sync(file));
  CHECK_SUCCESS(MPI_Barrier(MPI_COMM_WORLD));
  CHECK_SUCCESS(MPI_File_sync(file));
}

static inline void view_bytes(MPI_File file) {
  CHECK_SUCCESS(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL));
}

/* Deals records of `length` items round the processes. */
static inline void view_records(MPI_File file, int length, MPI_Datatype item, const char* representation) {
  const int size = size_of(MPI_COMM_WORLD) * length;
  const int start = rank_in(MPI_COMM_WORLD) * length;
  MPI_Datatype record;
  CHECK_SUCCESS(MPI_Type_create_subarray(1, &size, &length, &start, MPI_ORDER_C, item, &record));
  CHECK_SUCCESS(MPI_Type_commit(&record));
  CHECK_SUCCESS(MPI_File_set_view(file, 0, item, record, representation, MPI_INFO_NULL));
  CHECK_SUCCESS(MPI_Type_free(&record));
}

static inline void set_hint(MPI_File file, const char* key, const char* value) {
  MPI_Info info;
  CHECK_SUCCESS(MPI_Info_create(&info));
  CHECK_SUCCESS(MPI_Info_set(info, key, value));
  CHECK_SUCCESS(MPI_File_set_info(file, info));
  CHECK_SUCCESS(MPI_Info_free(&info));
}

static inline MPI_Count count_in(const MPI_Status* status, MPI_Datatype type) {
  MPI_Count count = -1;
  CHECK_SUCCESS(MPI_Get_count_c(status, type, &count));
  return count;
}

static inline MPI_Offset file_size(MPI_File file) {
  MPI_Offset size = -1;
  CHECK_SUCCESS(MPI_File_get_size(file, &size));
  return size;
}

#endif
