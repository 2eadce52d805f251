// The constructors of intra- and inter-communicators.
// ranks: 5
#include "hints.h"
#include "members.h"

static int me;

static int compared(MPI_Comm first, MPI_Comm second) {
  int result = -1;
  CHECK_SUCCESS(MPI_Comm_compare(first, second, &result));
  return result;
}

// Rank 0 sends on each in turn, and rank 1 receives in the opposite order.
static void messages_stay_in_their_communicator(void) {
  enum { count = 200 };
  MPI_Comm comms[count] = {MPI_COMM_WORLD};
  MPI_Request sends[count];
  int numbers[count];
  for (int index = 1; index < count; ++index) CHECK_SUCCESS(MPI_Comm_dup(comms[index / 2], &comms[index]));
  for (int index = 0; index < count; ++index) {
    numbers[index] = index;
    CHECK_SUCCESS(MPI_Isend(&numbers[index], 1, MPI_INT, me == 0 ? 1 : MPI_PROC_NULL, 0, comms[index], &sends[index]));
  }
  for (int index = count - 1; index >= 0 && me == 1; --index) {
    int number = -1;
    CHECK_SUCCESS(MPI_Recv(&number, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comms[index], MPI_STATUS_IGNORE));
    CHECK_EQUAL(number, index);
  }
  CHECK_SUCCESS(MPI_Waitall(count, sends, MPI_STATUSES_IGNORE));
  for (int index = 1; index < count; ++index) CHECK_SUCCESS(MPI_Comm_free(&comms[index]));
}

static void check_assertion(MPI_Comm comm, const char* expected) {
  MPI_Info used;
  CHECK_SUCCESS(MPI_Comm_get_info(comm, &used));
  CHECK_HINT(used, "mpi_assert_no_any_tag", expected);
  CHECK_HINT(used, "unknown", "(not set)");
  CHECK_SUCCESS(MPI_Info_free(&used));
}

static void duplicates_have_only_the_hints_given_for_them(void) {
  MPI_Info hints = one_hint("mpi_assert_no_any_tag", "true");
  MPI_Comm comms[3];
  MPI_Request requests[2];
  CHECK_SUCCESS(MPI_Info_set(hints, "unknown", "1"));
  CHECK_SUCCESS(MPI_Comm_dup_with_info(MPI_COMM_WORLD, hints, &comms[0]));
  CHECK_SUCCESS(MPI_Comm_idup(comms[0], &comms[1], &requests[0]));
  CHECK_SUCCESS(MPI_Comm_idup_with_info(comms[0], hints, &comms[2], &requests[1]));
  CHECK_SUCCESS(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
  check_assertion(comms[0], "true");
  check_assertion(comms[1], "false");
  check_assertion(comms[2], "true");
  CHECK_SUCCESS(MPI_Comm_set_info(comms[1], hints));
  check_assertion(comms[1], "true");
  CHECK_EQUAL(compared(comms[0], comms[0]), MPI_IDENT);
  CHECK_EQUAL(compared(comms[0], comms[1]), MPI_CONGRUENT);
  CHECK_EQUAL(compared(comms[0], MPI_COMM_SELF), MPI_UNEQUAL);
  for (int index = 0; index < 3; ++index) use_and_free(&comms[index]);
  CHECK_SUCCESS(MPI_Info_free(&hints));
}

#define CHECK_MADE(comm, ...) CHECK_TEXT(members_of(comm), ((const char*[]){__VA_ARGS__})[me]), use_and_free(&(comm))
#define CHECK_REMOTE(comm, ...) CHECK_TEXT(remote_members_of(comm), ((const char*[]){__VA_ARGS__})[me])

static void splits_order_by_key_and_then_by_rank(void) {
  MPI_Comm comm;
  CHECK_SUCCESS(MPI_Comm_split(MPI_COMM_WORLD, me == 3 ? MPI_UNDEFINED : me % 2, me == 4 ? -1 : 7, &comm));
  CHECK_MADE(comm, "402", "1", "402", "null", "402");
  CHECK_SUCCESS(MPI_Comm_split(MPI_COMM_WORLD, 0, -me, &comm));
  CHECK_EQUAL(compared(comm, MPI_COMM_WORLD), MPI_SIMILAR);
  use_and_free(&comm);
}

static void splits_by_type_follow_the_node(void) {
  MPI_Info machine = one_hint("mpi_hw_resource_type", "hwloc://Machine");
  MPI_Info alone = one_hint("mpi_pset_name", "mpi://SELF");
  MPI_Comm comm;
  CHECK_SUCCESS(
      MPI_Comm_split_type(MPI_COMM_WORLD, me ? MPI_COMM_TYPE_SHARED : MPI_UNDEFINED, -me, MPI_INFO_NULL, &comm));
  CHECK(me == 0 ? comm == MPI_COMM_NULL : size_of(comm) == 1 || strcmp(members_of(comm), "4321") == 0);
  use_and_free(&comm);
  CHECK_SUCCESS(MPI_Comm_split_type(MPI_COMM_WORLD, me ? MPI_COMM_TYPE_HW_GUIDED : MPI_UNDEFINED, 0, machine, &comm));
  CHECK_MADE(comm, "null", "1234", "1234", "1234", "1234");
  CHECK_SUCCESS(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_GUIDED, 0, MPI_INFO_NULL, &comm));
  CHECK(comm == MPI_COMM_NULL);
  CHECK_SUCCESS(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_RESOURCE_GUIDED, 0, alone, &comm));
  CHECK_MADE(comm, "0", "1", "2", "3", "4");
  CHECK_SUCCESS(
      MPI_Comm_split_type(MPI_COMM_WORLD, me ? MPI_COMM_TYPE_HW_UNGUIDED : MPI_UNDEFINED, 0, MPI_INFO_NULL, &comm));
  CHECK(comm == MPI_COMM_NULL || size_of(comm) < 4);
  use_and_free(&comm);
  CHECK_SUCCESS(MPI_Info_free(&machine));
  CHECK_SUCCESS(MPI_Info_free(&alone));
}

static void groups_become_communicators(void) {
  MPI_Group group = group_of(me % 2 == 1 ? "31" : "20");
  MPI_Comm comm;
  CHECK_SUCCESS(MPI_Comm_create(MPI_COMM_WORLD, group, &comm));
  CHECK_MADE(comm, "20", "31", "20", "31", "null");
  for (int round = 0; round < 3 && me < 4; ++round) {
    CHECK_SUCCESS(MPI_Comm_create_group(MPI_COMM_WORLD, group, 9, &comm));
    CHECK_MADE(comm, "20", "31", "20", "31");
  }
  CHECK_SUCCESS(MPI_Comm_create_from_group(group, "pairs", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
  CHECK_MADE(comm, "20", "31", "20", "31", "null");
  CHECK_SUCCESS(MPI_Group_free(&group));
}

static MPI_Comm between_even_and_odd(void) {
  MPI_Comm half;
  MPI_Comm inter;
  CHECK_SUCCESS(MPI_Comm_split(MPI_COMM_WORLD, me % 2, 0, &half));
  // The leaders are ranks 2 and 3, and only they need the peer communicator.
  CHECK_SUCCESS(MPI_Intercomm_create(half, 1, me / 2 == 1 ? MPI_COMM_WORLD : MPI_COMM_NULL, 3 - me % 2, 4, &inter));
  use_and_free(&half);
  CHECK_REMOTE(inter, "13", "024", "13", "024", "13");
  return inter;
}

static void inter_communicators_divide_and_merge(MPI_Comm inter) {
  MPI_Group group = group_of(me % 2 == 1 ? "3" : "40");
  MPI_Comm comm;
  CHECK_SUCCESS(MPI_Comm_dup(inter, &comm));
  CHECK_EQUAL(compared(comm, inter), MPI_CONGRUENT);
  use_and_free(&comm);
  CHECK_SUCCESS(MPI_Comm_split(inter, me / 2, 0, &comm));
  CHECK_REMOTE(comm, "1", "0", "3", "2", "null");
  use_and_free(&comm);
  CHECK_SUCCESS(MPI_Comm_create(inter, group, &comm));
  CHECK_REMOTE(comm, "3", "null", "null", "40", "3");
  use_and_free(&comm);
  CHECK_SUCCESS(MPI_Intercomm_merge(inter, me % 2 == 0, &comm));
  CHECK_MADE(comm, "13024", "13024", "13024", "13024", "13024");
  CHECK_SUCCESS(MPI_Intercomm_merge(inter, 1, &comm));
  CHECK_MADE(comm, "02413", "02413", "02413", "02413", "02413");
  CHECK_SUCCESS(MPI_Group_free(&group));
}

static void two_groups_become_an_inter_communicator(void) {
  MPI_Group groups[] = {group_of("10"), group_of("423")};
  const int side = me >= 2;
  MPI_Comm comm;
  CHECK_SUCCESS(MPI_Intercomm_create_from_groups(groups[side], side, groups[!side], !side, "two sides", MPI_INFO_NULL,
                                                 MPI_ERRORS_RETURN, &comm));
  CHECK_REMOTE(comm, "423", "423", "10", "10", "10");
  use_and_free(&comm);
  for (int index = 0; index < 2; ++index) CHECK_SUCCESS(MPI_Group_free(&groups[index]));
}

static void bad_arguments_are_refused(MPI_Comm inter) {
  MPI_Group all = group_of("01234");
  MPI_Comm comm = MPI_COMM_WORLD;
  int size = 0;
  CHECK_ERROR(MPI_Comm_free(&comm), MPI_ERR_COMM);
  CHECK_ERROR(MPI_Comm_split(MPI_COMM_WORLD, -4, 0, &comm), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Comm_split_type(MPI_COMM_WORLD, 12345, 0, MPI_INFO_NULL, &comm), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Comm_create(MPI_COMM_SELF, all, &comm), MPI_ERR_GROUP);
  CHECK_ERROR(MPI_Comm_create_group(MPI_COMM_WORLD, all, MPI_ANY_TAG, &comm), MPI_ERR_TAG);
  CHECK_ERROR(MPI_Comm_create_group(inter, all, 0, &comm), MPI_ERR_COMM);
  CHECK_ERROR(MPI_Comm_remote_size(MPI_COMM_WORLD, &size), MPI_ERR_COMM);
  CHECK_ERROR(MPI_Intercomm_merge(MPI_COMM_WORLD, 0, &comm), MPI_ERR_COMM);
  CHECK_ERROR(MPI_Comm_dup(MPI_COMM_WORLD, NULL), MPI_ERR_ARG);
  // Only the leader can see this mistake, but all fail.
  CHECK_ERROR(MPI_Intercomm_create(MPI_COMM_WORLD, 0, MPI_COMM_WORLD, 77, 0, &comm), MPI_ERR_RANK);
  CHECK(comm == MPI_COMM_NULL);
  CHECK_SUCCESS(MPI_Group_free(&all));
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  return_errors();
  me = rank_in(MPI_COMM_WORLD);
  MPI_Comm inter = between_even_and_odd();
  bad_arguments_are_refused(inter);
  messages_stay_in_their_communicator();
  duplicates_have_only_the_hints_given_for_them();
  splits_order_by_key_and_then_by_rank();
  splits_by_type_follow_the_node();
  groups_become_communicators();
  inter_communicators_divide_and_merge(inter);
  two_groups_become_an_inter_communicator();
  use_and_free(&inter);
  return MPI_Finalize();
}
