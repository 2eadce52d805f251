/* bounds SEED COUNT [odd]: makes random datatypes with every constructor, and prints the size and bounds of each, with
 * the call that made it. With `odd` there are also empty blocks, negative distances, MPI_LB and MPI_UB. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { max_blocks = 3, family = 6 };

static int odd;
static char call[512];
static int call_length;
#define NOTE(...) (call_length += snprintf(call + call_length, sizeof call - call_length, __VA_ARGS__))

/* Types are made in families, each from predefined ones and its elders. */
static MPI_Datatype elders[family];
static int elder_count;

/* Not rand(), which an MPI may use too. */
static unsigned long long state;
static int between(int least, int most) {
  state = (state * 6364136223846793005ULL) + 1442695040888963407ULL;
  return least + (int)((state >> 33) % (unsigned)(most - least + 1));
}

static int noted(int value) {
  NOTE(" %d", value);
  return value;
}

static int some_length(void) { return noted(odd && between(0, 5) == 0 ? 0 : between(1, 3)); }

/* Open MPI takes a stride of -1 for none, and then moves the wrong bytes. */
static int some_distance(int most) {
  const int distance = between(odd ? -most / 2 : 0, most);
  return noted(distance == -1 ? -2 : distance);
}

static MPI_Datatype some_type(void) {
  const MPI_Datatype predefined[] = {MPI_CHAR,        MPI_SHORT,      MPI_INT,       MPI_DOUBLE,
                                     MPI_LONG_DOUBLE, MPI_DOUBLE_INT, MPI_SHORT_INT, MPI_C_DOUBLE_COMPLEX};
  if (elder_count > 0 && between(0, 2) != 0) {
    const int elder = between(0, elder_count - 1);
    NOTE(" #%d", elder);
    return elders[elder];
  }
  const int which = between(0, (sizeof predefined / sizeof *predefined) - 1);
  NOTE(" predefined%d", which);
  return predefined[which];
}

static MPI_Datatype make_list(int kind) {
  const char* names[] = {"indexed", "hindexed", "indexed_block", "hindexed_block", "struct"};
  int lengths[max_blocks + 2] = {0};
  int items[max_blocks];
  MPI_Aint bytes[max_blocks + 2];
  MPI_Datatype types[max_blocks + 2];
  MPI_Datatype made;
  NOTE("%s", names[kind]);
  int count = some_length();
  types[0] = some_type();
  for (int i = 0; i < count; ++i) {
    if (i > 0 && kind == 4) types[i] = some_type();
    if (i == 0 || (kind != 2 && kind != 3)) lengths[i] = some_length();
    bytes[i] = items[i] = some_distance(kind == 0 || kind == 2 ? 6 : 60);
  }
#ifdef MPICH /* Open MPI is built without them */
  for (int upper = 0; odd && kind == 4 && upper < 2; ++upper) {
    if (between(0, 5) != 0) continue;
    NOTE(upper ? " MPI_UB" : " MPI_LB");
    types[count] = upper ? MPI_UB : MPI_LB;
    lengths[count] = 1;
    bytes[count++] = some_distance(60);
  }
#endif
  if (kind == 0) MPI_Type_indexed(count, lengths, items, types[0], &made);
  if (kind == 1) MPI_Type_create_hindexed(count, lengths, bytes, types[0], &made);
  if (kind == 2) MPI_Type_create_indexed_block(count, lengths[0], items, types[0], &made);
  if (kind == 3) MPI_Type_create_hindexed_block(count, lengths[0], bytes, types[0], &made);
  if (kind == 4) MPI_Type_create_struct(count, lengths, bytes, types, &made);
  return made;
}

static MPI_Datatype make_array(int distributed) {
  int sizes[2];
  int subsizes[2];
  int starts[2];
  int ways[2];
  int blocks[2] = {MPI_DISTRIBUTE_DFLT_DARG, MPI_DISTRIBUTE_DFLT_DARG};
  int grid[2] = {2, 1};
  MPI_Datatype made;
  NOTE(distributed ? "darray" : "subarray");
  MPI_Datatype item = some_type();
  int item_size = 0;
  MPI_Type_size(item, &item_size);
  if (item_size == 0) item = MPI_INT; /* Open MPI refuses an empty one */
  const int dimensions = noted(between(1, 2));
  const int order = noted(between(0, 1)) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
  for (int i = 0; i < dimensions; ++i) {
    sizes[i] = noted(between(2, 4));
    subsizes[i] = noted(between(1, sizes[i]));
    starts[i] = noted(between(0, sizes[i] - subsizes[i]));
    ways[i] = noted(between(0, 1)) ? MPI_DISTRIBUTE_BLOCK : MPI_DISTRIBUTE_CYCLIC;
  }
  if (distributed) {
    MPI_Type_create_darray(2, noted(between(0, 1)), dimensions, sizes, ways, blocks, grid, order, item, &made);
  } else {
    MPI_Type_create_subarray(dimensions, sizes, subsizes, starts, order, item, &made);
  }
  return made;
}

static MPI_Datatype make_regular(int kind) {
  const char* names[] = {"dup", "contiguous", "vector", "hvector", "resized"};
  MPI_Datatype made;
  NOTE("%s", names[kind]);
  const MPI_Datatype old = some_type();
  const int first = kind == 4 ? some_distance(8) : some_length();
  const int second = kind == 4 ? some_distance(40) : some_length();
  if (kind == 0) MPI_Type_dup(old, &made);
  if (kind == 1) MPI_Type_contiguous(first, old, &made);
  if (kind == 2) MPI_Type_vector(first, second, some_distance(6), old, &made);
  if (kind == 3) MPI_Type_create_hvector(first, second, some_distance(60), old, &made);
  if (kind == 4) MPI_Type_create_resized(old, first, second, &made);
  return made;
}

static MPI_Datatype make_any(void) {
  const int kind = between(0, 14);
  if (kind < 5) return make_regular(kind);
  if (kind < 7) return make_array(kind - 5);
  return make_list(kind < 11 ? kind - 7 : 4);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  state = strtoull(argv[1], NULL, 10);
  odd = argc > 3;
  for (long left = strtol(argv[2], NULL, 10); left > 0; left -= family) {
    for (elder_count = 0; elder_count < family; ++elder_count) {
      MPI_Count size, lower, extent, true_lower, true_extent;
      call_length = 0;
      const MPI_Datatype type = make_any();
      elders[elder_count] = type;
      MPI_Type_size_x(type, &size);
      MPI_Type_get_extent_x(type, &lower, &extent);
      MPI_Type_get_true_extent_x(type, &true_lower, &true_extent);
      printf("#%d %s: size %lld, extent %lld from %lld; true extent %lld from %lld\n", elder_count, call,
             (long long)size, (long long)extent, (long long)lower, (long long)true_extent, (long long)true_lower);
    }
    while (elder_count > 0) MPI_Type_free(&elders[--elder_count]);
  }
  return MPI_Finalize();
}
