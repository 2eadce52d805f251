// The start and end of MPI, and the questions about its surroundings. Floating-point traps stay on throughout.
// ranks: 1 2
// variants: tcp
#define _GNU_SOURCE
#include <fenv.h>
#include <stdint.h>
#include <time.h>

#include "check.h"

static void check_state(int initialized, int finalized) {
  int flag = -1;
  CHECK_SUCCESS(MPI_Initialized(&flag));
  CHECK_EQUAL(flag, initialized);
  CHECK_SUCCESS(MPI_Finalized(&flag));
  CHECK_EQUAL(flag, finalized);
}

static void versions_are_known_at_any_time(void) {
  char library[MPI_MAX_LIBRARY_VERSION_STRING];
  int version = 0, subversion = -1, length = 0;
  CHECK_SUCCESS(MPI_Get_version(&version, &subversion));
  CHECK(version == MPI_VERSION && subversion == MPI_SUBVERSION);
  CHECK_SUCCESS(MPI_Get_library_version(library, &length));
  CHECK(strncmp(library, "mpid ", 5) == 0 && length == (int)strlen(library));
}

static void the_processor_is_the_node(void) {
  char name[MPI_MAX_PROCESSOR_NAME];
  int length = 0;
  const char* node = getenv("MPID_NODE");
  CHECK_SUCCESS(MPI_Get_processor_name(name, &length));
  CHECK(length > 0 && length == (int)strlen(name));
  if (node != NULL) CHECK_TEXT(name, node);
}

static void the_clock_counts_seconds(void) {
  const struct timespec pause = {0, 2000000};
  const double start = MPI_Wtime();
  nanosleep(&pause, NULL);
  CHECK(MPI_Wtime() - start >= 0.002);
  CHECK(MPI_Wtick() > 0 && MPI_Wtick() <= 0.01);
}

static void memory_has_the_alignment_asked_for(void) {
  MPI_Info info;
  char* memory = NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "mpi_minimum_memory_alignment", "8192");
  CHECK_SUCCESS(MPI_Alloc_mem(100, info, &memory));
  CHECK_EQUAL((uintptr_t)memory % 8192, 0);
  memset(memory, 1, 100);
  CHECK_SUCCESS(MPI_Free_mem(memory));
  CHECK_ERROR(MPI_Alloc_mem(INTPTR_MAX, MPI_INFO_NULL, &memory), MPI_ERR_NO_MEM);
  MPI_Info_free(&info);
}

int main(int argc, char** argv) {
  feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  const int traps = fegetexcept();
  int level = -1;
  check_state(0, 0);
  versions_are_known_at_any_time();
  CHECK_SUCCESS(MPI_Init(&argc, &argv));
  check_state(1, 0);
  return_errors();
  CHECK_ERROR(MPI_Init(&argc, &argv), MPI_ERR_OTHER);
  CHECK_SUCCESS(MPI_Query_thread(&level));
  CHECK_EQUAL(level, MPI_THREAD_SINGLE);
  CHECK_SUCCESS(MPI_Pcontrol(1));

  the_processor_is_the_node();
  the_clock_counts_seconds();
  memory_has_the_alignment_asked_for();
  double sum = 0.5;
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  CHECK(sum == 0.5 * size_of(MPI_COMM_WORLD));

  CHECK_SUCCESS(MPI_Finalize());
  check_state(1, 1);
  versions_are_known_at_any_time();
  CHECK_EQUAL(fegetexcept(), traps);
  return 0;
}
