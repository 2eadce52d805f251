/* Checks for MPI test programs, in C or C++. A failed check says where it stands and ends the job.
 *
 * A comment line of the program states how it is run; see CMakeLists.txt. */
#ifndef MPID_TESTS_CHECK_H
#define MPID_TESTS_CHECK_H

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void check_failed(const char* file, int line, const char* text, const char* detail) {
  const char* rank = getenv("MPID_RANK");
  (void)fprintf(stderr, "%s:%d: rank %s: failed: %s%s\n", file, line, rank ? rank : "0", text, detail);
  (void)fflush(stdout);
  _Exit(1);
}

static inline void check_true(int holds, const char* file, int line, const char* text) {
  if (!holds) check_failed(file, line, text, "");
}

static inline void check_equal(long long actual, long long expected, const char* file, int line, const char* text) {
  char detail[80];
  if (actual == expected) return;
  (void)snprintf(detail, sizeof detail, ": got %lld, expected %lld", actual, expected);
  check_failed(file, line, text, detail);
}

static inline void check_text(const char* actual, const char* expected, const char* file, int line, const char* text) {
  char detail[1024];
  if (strcmp(actual, expected) == 0) return;
  (void)snprintf(detail, sizeof detail, ": got \"%.400s\", expected \"%.400s\"", actual, expected);
  check_failed(file, line, text, detail);
}

static inline void check_error(int code, int expected_class, const char* file, int line, const char* text) {
  int error_class = code;
  if (code != MPI_SUCCESS) MPI_Error_class(code, &error_class);
  check_equal(error_class, expected_class, file, line, text);
}

#define CHECK(condition) check_true(!!(condition), __FILE__, __LINE__, #condition)
#define CHECK_EQUAL(actual, expected) \
  check_equal((long long)(actual), (long long)(expected), __FILE__, __LINE__, #actual)
#define CHECK_TEXT(actual, expected) check_text(actual, expected, __FILE__, __LINE__, #actual)
#define CHECK_SUCCESS(call) check_equal(call, MPI_SUCCESS, __FILE__, __LINE__, #call)
/* The call's error handler must be MPI_ERRORS_RETURN. */
#define CHECK_ERROR(call, expected_class) check_error(call, expected_class, __FILE__, __LINE__, #call)

static inline void return_errors(void) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}

static inline int rank_in(MPI_Comm comm) {
  int rank = -1;
  CHECK_SUCCESS(MPI_Comm_rank(comm, &rank));
  return rank;
}

static inline int size_of(MPI_Comm comm) {
  int size = -1;
  CHECK_SUCCESS(MPI_Comm_size(comm, &size));
  return size;
}

#endif
