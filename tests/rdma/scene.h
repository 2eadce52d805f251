/* What the programs of this folder share. Each plays the part that its first argument names, with a number. */
#ifndef MPID_TESTS_RDMA_SCENE_H
#define MPID_TESTS_RDMA_SCENE_H

#include <fcntl.h>
#include <unistd.h>

#include "tests/mpi/check.h"

static int rank;
static int size;

struct part {
  const char* name;
  void (*play)(int number);
};

static inline unsigned char byte_of(int seed, size_t place) {
  return (unsigned char)((place / 7) + ((size_t)seed * 37));
}

static inline void fill(unsigned char* bytes, size_t count, int seed) {
  for (size_t place = 0; place < count; ++place) bytes[place] = byte_of(seed, place);
}

static inline int holds(const unsigned char* bytes, size_t count, int seed) {
  for (size_t place = 0; place < count; ++place) {
    if (bytes[place] != byte_of(seed, place)) return 0;
  }
  return 1;
}

/* A figure from /proc/self/status. */
static inline long kib_of(const char* name) {
  char line[256];
  long kib = -1;
  FILE* status = fopen("/proc/self/status", "re");
  CHECK(status);
  while (fgets(line, sizeof line, status)) {
    if (strncmp(line, name, strlen(name)) == 0) kib = strtol(line + strlen(name) + 1, NULL, 10);
  }
  (void)fclose(status);
  return kib;
}

/* What a shell command prints. */
static inline long number_from(const char* command) {
  char line[64];
  FILE* output = popen(command, "re");  // NOLINT(cert-env33-c)
  CHECK(output && fgets(line, sizeof line, output) && pclose(output) == 0);
  return strtol(line, NULL, 10);
}

/* These two order ranks of one node without MPI. */
static inline void give_sign(void) {
  CHECK(chdir(getenv("MPID_SESSION_DIR")) == 0);
  CHECK(close(creat("sign", 0600)) == 0);
}

static inline void await_sign(void) {
  CHECK(chdir(getenv("MPID_SESSION_DIR")) == 0);
  while (access("sign", F_OK) != 0) usleep(10000);
}

static inline int play(int argc, char** argv, const struct part* parts, size_t count) {
  const struct part* part = parts;
  MPI_Init(&argc, &argv);
  rank = rank_in(MPI_COMM_WORLD);
  size = size_of(MPI_COMM_WORLD);
  CHECK(argc > 1);
  while (part < parts + count && strcmp(part->name, argv[1]) != 0) ++part;
  CHECK(part < parts + count);
  part->play(argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0);
  return MPI_Finalize();
}

#endif
