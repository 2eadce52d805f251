// Grids, graphs and distributed graphs.
// ranks: 7
#include "members.h"

static int me;

static int kind_of(MPI_Comm comm) {
  int kind = 0;
  CHECK_SUCCESS(MPI_Topo_test(comm, &kind));
  return kind;
}

static void dimensions_are_balanced(void) {
  int sizes[] = {0, 3, 0};
  CHECK_SUCCESS(MPI_Dims_create(216, 3, sizes));
  CHECK(sizes[0] == 9 && sizes[1] == 3 && sizes[2] == 8);
  CHECK_ERROR(MPI_Dims_create(7, 2, (int[]){2, 0}), MPI_ERR_DIMS);
  CHECK_ERROR(MPI_Dims_create(7, -1, sizes), MPI_ERR_DIMS);
}

// 0 1 2   The rows wrap round; the columns do not.
// 3 4 5
static void a_grid_knows_its_points(MPI_Comm grid) {
  int sizes[2];
  int periods[2];
  int at[2];
  int number = 0;
  CHECK_EQUAL(kind_of(grid), MPI_CART);
  CHECK_SUCCESS(MPI_Cartdim_get(grid, &number));
  CHECK_EQUAL(number, 2);
  CHECK_SUCCESS(MPI_Cart_get(grid, 2, sizes, periods, at));
  CHECK(sizes[0] == 2 && sizes[1] == 3 && !periods[0] && periods[1] && at[0] == me / 3 && at[1] == me % 3);
  CHECK_SUCCESS(MPI_Cart_coords(grid, 5, 2, at));
  CHECK(at[0] == 1 && at[1] == 2);
  CHECK_SUCCESS(MPI_Cart_rank(grid, (int[]){1, -5}, &number));
  CHECK_EQUAL(number, 4);
  CHECK_SUCCESS(MPI_Cart_shift(grid, 0, 1, &at[0], &at[1]));
  CHECK(at[0] == (me < 3 ? MPI_PROC_NULL : me - 3) && at[1] == (me < 3 ? me + 3 : MPI_PROC_NULL));
  CHECK_SUCCESS(MPI_Cart_shift(grid, 1, -4, &at[0], &at[1]));
  CHECK(at[0] == me / 3 * 3 + (me + 1) % 3 && at[1] == me / 3 * 3 + (me + 2) % 3);

  CHECK_ERROR(MPI_Cart_rank(grid, (int[]){2, 0}, &number), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Cart_coords(grid, 6, 2, at), MPI_ERR_RANK);
  CHECK_ERROR(MPI_Cart_coords(grid, 0, 1, at), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Cart_shift(grid, 2, 1, &at[0], &at[1]), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Graphdims_get(grid, &at[0], &at[1]), MPI_ERR_TOPOLOGY);
}

static void check_slice(MPI_Comm grid, int keep_first, int keep_second, const char* members) {
  MPI_Comm slice;
  int count = -1;
  CHECK_SUCCESS(MPI_Cart_sub(grid, (int[]){keep_first, keep_second}, &slice));
  CHECK_SUCCESS(MPI_Cartdim_get(slice, &count));
  CHECK_EQUAL(count, keep_first + keep_second);
  CHECK_TEXT(members_of(slice), members);
  use_and_free(&slice);
}

static void grids_leave_the_last_ranks_out(void) {
  const int sizes[] = {2, 3};
  const int periods[] = {0, 1};
  MPI_Comm grid;
  MPI_Comm copy;
  int rank = 0;
  CHECK_ERROR(MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){4, 2}, periods, 0, &grid), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){0, 2}, periods, 0, &grid), MPI_ERR_DIMS);
  CHECK_SUCCESS(MPI_Cart_map(MPI_COMM_WORLD, 2, sizes, periods, &rank));
  CHECK_EQUAL(rank, me < 6 ? me : MPI_UNDEFINED);
  CHECK_SUCCESS(MPI_Cart_create(MPI_COMM_WORLD, 0, NULL, NULL, 0, &grid));
  CHECK_TEXT(members_of(grid), me == 0 ? "0" : "null");
  use_and_free(&grid);
  CHECK_SUCCESS(MPI_Cart_create(MPI_COMM_WORLD, 2, sizes, periods, 1, &grid));
  CHECK_TEXT(members_of(grid), me < 6 ? "012345" : "null");
  if (grid == MPI_COMM_NULL) return;
  CHECK_SUCCESS(MPI_Comm_dup(grid, &copy));
  use_and_free(&grid);
  a_grid_knows_its_points(copy);
  check_slice(copy, 0, 1, me < 3 ? "012" : "345");
  check_slice(copy, 1, 0, ((const char*[]){"03", "14", "25"})[me % 3]);
  check_slice(copy, 0, 0, (char[]){(char)('0' + me), '\0'});
  use_and_free(&copy);
}

static void a_graph_is_known_to_all(void) {
  const int ends[] = {2, 2, 5};
  const int edges[] = {1, 2, 0, 0, 2};
  int got[5] = {0};
  int got_ends[3] = {0};
  MPI_Comm graph;
  CHECK_ERROR(MPI_Graph_create(MPI_COMM_WORLD, 2, ends, edges, 0, &graph), MPI_ERR_ARG);
  CHECK_SUCCESS(MPI_Graph_map(MPI_COMM_WORLD, 3, ends, edges, got));
  CHECK_EQUAL(got[0], me < 3 ? me : MPI_UNDEFINED);
  CHECK_SUCCESS(MPI_Graph_create(MPI_COMM_WORLD, 3, ends, edges, 0, &graph));
  CHECK_TEXT(members_of(graph), me < 3 ? "012" : "null");
  if (graph == MPI_COMM_NULL) return;
  CHECK_EQUAL(kind_of(graph), MPI_GRAPH);
  CHECK_SUCCESS(MPI_Graphdims_get(graph, &got[0], &got[1]));
  CHECK(got[0] == 3 && got[1] == 5);
  CHECK_SUCCESS(MPI_Graph_get(graph, 3, 5, got_ends, got));
  CHECK(memcmp(got_ends, ends, sizeof ends) == 0 && memcmp(got, edges, sizeof edges) == 0);
  CHECK_SUCCESS(MPI_Graph_neighbors_count(graph, 1, got));
  CHECK_EQUAL(got[0], 0);
  CHECK_SUCCESS(MPI_Graph_neighbors(graph, 2, 2, got));
  CHECK(got[0] == 0 && got[1] == 0 && got[2] == edges[2]);
  use_and_free(&graph);
}

// Each rank has an edge to the next, whose weight is its rank.
static void check_ring(MPI_Comm ring, int weighted) {
  int counts[3];
  int ranks[2];
  int weights[] = {-1, -1};
  CHECK_EQUAL(kind_of(ring), MPI_DIST_GRAPH);
  CHECK_SUCCESS(MPI_Dist_graph_neighbors_count(ring, &counts[0], &counts[1], &counts[2]));
  CHECK(counts[0] == 1 && counts[1] == 1 && counts[2] == weighted);
  CHECK_SUCCESS(MPI_Dist_graph_neighbors(ring, 1, &ranks[0], &weights[0], 1, &ranks[1], &weights[1]));
  CHECK(ranks[0] == (me + 6) % 7 && ranks[1] == (me + 1) % 7);
  CHECK(weights[0] == (weighted ? ranks[0] : -1) && weights[1] == (weighted ? me : -1));
  use_and_free(&ring);
}

static void edges_reach_their_ends_whoever_gives_them(void) {
  const int ranks[] = {0, 1, 2, 3, 4, 5, 6, 0};
  const int ones[] = {1, 1, 1, 1, 1, 1, 1};
  const int previous = (me + 6) % 7;
  MPI_Comm ring;
  CHECK_SUCCESS(MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &previous, &previous, 1, &ranks[me + 1], &me,
                                               MPI_INFO_NULL, 0, &ring));
  check_ring(ring, 1);
  CHECK_SUCCESS(MPI_Dist_graph_create(MPI_COMM_WORLD, me == 3 ? 7 : 0, ranks, ones, &ranks[1],
                                      me == 3 ? ranks : MPI_WEIGHTS_EMPTY, MPI_INFO_NULL, 0, &ring));
  check_ring(ring, 1);
  CHECK_SUCCESS(
      MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &previous, ones, &me, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &ring));
  check_ring(ring, 0);
  CHECK_ERROR(MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &me, ones, (int[]){7}, ones, MPI_INFO_NULL, 0, &ring),
              MPI_ERR_RANK);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  return_errors();
  me = rank_in(MPI_COMM_WORLD);
  CHECK_EQUAL(kind_of(MPI_COMM_WORLD), MPI_UNDEFINED);
  dimensions_are_balanced();
  grids_leave_the_last_ranks_out();
  a_graph_is_known_to_all();
  edges_reach_their_ends_whoever_gives_them();
  return MPI_Finalize();
}
