/* Info objects in test programs. */
#ifndef MPID_TESTS_HINTS_H
#define MPID_TESTS_HINTS_H

#include "check.h"

static inline void check_hint(MPI_Info info, const char* key, const char* expected, const char* file, int line) {
  char value[MPI_MAX_INFO_VAL + 1] = "(not set)";
  int length = sizeof value;
  int flag = 0;
  CHECK_SUCCESS(MPI_Info_get_string(info, key, &length, value, &flag));
  check_text(value, expected, file, line, key);
}

#define CHECK_HINT(info, key, expected) check_hint(info, key, expected, __FILE__, __LINE__)

static inline MPI_Info one_hint(const char* key, const char* value) {
  MPI_Info info = MPI_INFO_NULL;
  CHECK_SUCCESS(MPI_Info_create(&info));
  CHECK_SUCCESS(MPI_Info_set(info, key, value));
  return info;
}

#endif
