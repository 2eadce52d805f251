/* Who is in a group or communicator, as a string with one digit for each rank in MPI_COMM_WORLD. */
#ifndef MPID_TESTS_MEMBERS_H
#define MPID_TESTS_MEMBERS_H

#include "check.h"

/* It frees the group. */
static inline const char* members_of_group(MPI_Group group) {
  static char digits[11];
  MPI_Group world = MPI_GROUP_NULL;
  int size = 0;
  CHECK_SUCCESS(MPI_Comm_group(MPI_COMM_WORLD, &world));
  CHECK_SUCCESS(MPI_Group_size(group, &size));
  CHECK(size <= 10);
  memset(digits, 0, sizeof digits);
  for (int rank = 0; rank < size; ++rank) {
    int in_world = 0;
    CHECK_SUCCESS(MPI_Group_translate_ranks(group, 1, &rank, world, &in_world));
    digits[rank] = (char)(in_world == MPI_UNDEFINED ? '?' : '0' + in_world);
  }
  CHECK_SUCCESS(MPI_Group_free(&world));
  CHECK_SUCCESS(MPI_Group_free(&group));
  return digits;
}

static inline const char* members_of(MPI_Comm comm) {
  MPI_Group group = MPI_GROUP_NULL;
  if (comm == MPI_COMM_NULL) return "null";
  CHECK_SUCCESS(MPI_Comm_group(comm, &group));
  return members_of_group(group);
}

static inline const char* remote_members_of(MPI_Comm comm) {
  MPI_Group group = MPI_GROUP_NULL;
  if (comm == MPI_COMM_NULL) return "null";
  CHECK_SUCCESS(MPI_Comm_remote_group(comm, &group));
  return members_of_group(group);
}

static inline MPI_Group group_of(const char* digits) {
  MPI_Group world = MPI_GROUP_NULL;
  MPI_Group group = MPI_GROUP_NULL;
  int ranks[10];
  int count = 0;
  for (; digits[count] != '\0'; ++count) ranks[count] = digits[count] - '0';
  CHECK_SUCCESS(MPI_Comm_group(MPI_COMM_WORLD, &world));
  CHECK_SUCCESS(MPI_Group_incl(world, count, ranks, &group));
  CHECK_SUCCESS(MPI_Group_free(&world));
  return group;
}

/* Checks that each peer can be reached under its rank, and then frees the communicator, if there is one. */
static inline void use_and_free(MPI_Comm* comm) {
  int is_inter = 0;
  int ranks[16];
  if (*comm == MPI_COMM_NULL) return;
  int peers = size_of(*comm);
  const int rank = rank_in(*comm);
  CHECK_SUCCESS(MPI_Comm_test_inter(*comm, &is_inter));
  if (is_inter) CHECK_SUCCESS(MPI_Comm_remote_size(*comm, &peers));
  CHECK(peers <= 16);
  CHECK_SUCCESS(MPI_Allgather(&rank, 1, MPI_INT, ranks, 1, MPI_INT, *comm));
  for (int peer = 0; peer < peers; ++peer) CHECK_EQUAL(ranks[peer], peer);
  CHECK_SUCCESS(MPI_Comm_free(comm));
  CHECK(*comm == MPI_COMM_NULL);
}

#endif
