// The set operations on groups.
// ranks: 6
// variants: none
#include "members.h"

static const char* combined(int (*operation)(MPI_Group, MPI_Group, MPI_Group*), const char* first, const char* second) {
  MPI_Group groups[] = {group_of(first), group_of(second), MPI_GROUP_NULL};
  CHECK_SUCCESS(operation(groups[0], groups[1], &groups[2]));
  CHECK_TEXT(members_of_group(groups[0]), first);
  CHECK_TEXT(members_of_group(groups[1]), second);
  return groups[2] == MPI_GROUP_EMPTY ? "empty" : members_of_group(groups[2]);
}

static int compared(const char* first, const char* second) {
  MPI_Group groups[] = {group_of(first), group_of(second)};
  int result = -1;
  CHECK_SUCCESS(MPI_Group_compare(groups[0], groups[1], &result));
  for (int index = 0; index < 2; ++index) CHECK_SUCCESS(MPI_Group_free(&groups[index]));
  return result;
}

static void results_keep_the_order_of_the_first_group(void) {
  CHECK_TEXT(combined(MPI_Group_union, "402", "5210"), "40251");
  CHECK_TEXT(combined(MPI_Group_intersection, "402", "5210"), "02");
  CHECK_TEXT(combined(MPI_Group_difference, "5210", "402"), "51");
  CHECK_TEXT(combined(MPI_Group_intersection, "01", "23"), "empty");
  CHECK_TEXT(combined(MPI_Group_union, "", "234"), "234");
  CHECK_EQUAL(compared("123", "123"), MPI_IDENT);
  CHECK_EQUAL(compared("123", "132"), MPI_SIMILAR);
  CHECK_EQUAL(compared("123", "124"), MPI_UNEQUAL);
  CHECK_EQUAL(compared("123", "12"), MPI_UNEQUAL);
}

static void ranks_and_ranges_select(MPI_Group reversed) {
  int ranges[][3] = {{5, 0, -3}, {0, 1, 4}};
  MPI_Group group;
  CHECK_SUCCESS(MPI_Group_excl(reversed, 2, (int[]){4, 0}, &group));
  CHECK_TEXT(members_of_group(group), "4320");
  CHECK_SUCCESS(MPI_Group_range_incl(reversed, 2, ranges, &group));
  CHECK_TEXT(members_of_group(group), "035");
  CHECK_SUCCESS(MPI_Group_range_excl(reversed, 2, ranges, &group));
  CHECK_TEXT(members_of_group(group), "421");
}

static void outsiders_have_no_rank(MPI_Group reversed) {
  const int expected[] = {MPI_UNDEFINED, 1, MPI_UNDEFINED, 0, MPI_UNDEFINED, MPI_UNDEFINED};
  MPI_Group some = group_of("31");
  int ranks[3];
  CHECK_SUCCESS(MPI_Group_rank(some, ranks));
  CHECK_EQUAL(ranks[0], expected[rank_in(MPI_COMM_WORLD)]);
  CHECK_SUCCESS(MPI_Group_translate_ranks(reversed, 3, (int[]){4, MPI_PROC_NULL, 0}, some, ranks));
  CHECK(ranks[0] == 1 && ranks[1] == MPI_PROC_NULL && ranks[2] == MPI_UNDEFINED);
  CHECK_SUCCESS(MPI_Group_free(&some));
}

static void bad_ranks_are_refused(MPI_Group whole) {
  MPI_Group group;
  int rank = 0;
  CHECK_ERROR(MPI_Group_incl(whole, 1, (int[]){6}, &group), MPI_ERR_RANK);
  CHECK_ERROR(MPI_Group_excl(whole, 2, (int[]){1, 1}, &group), MPI_ERR_RANK);
  CHECK_ERROR(MPI_Group_incl(whole, -1, &rank, &group), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Group_range_incl(whole, 1, (int[][3]){{0, 3, 0}}, &group), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Group_range_incl(whole, 1, (int[][3]){{0, 3, -1}}, &group), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Group_range_excl(whole, 1, (int[][3]){{0, 0x7fffffff, 1}}, &group), MPI_ERR_RANK);
  CHECK_ERROR(MPI_Group_translate_ranks(whole, 1, (int[]){-9}, whole, &rank), MPI_ERR_RANK);
  CHECK_ERROR(MPI_Group_union(whole, MPI_GROUP_NULL, &group), MPI_ERR_GROUP);
  CHECK_ERROR(MPI_Group_union(whole, whole, NULL), MPI_ERR_ARG);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  return_errors();
  MPI_Group reversed = group_of("543210");
  results_keep_the_order_of_the_first_group();
  ranks_and_ranges_select(reversed);
  outsiders_have_no_rank(reversed);
  bad_ranks_are_refused(reversed);
  CHECK_SUCCESS(MPI_Group_free(&reversed));
  CHECK(reversed == MPI_GROUP_NULL);
  return MPI_Finalize();
}
