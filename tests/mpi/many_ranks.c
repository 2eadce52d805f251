// The collectives whose ways change on nodes of many cores, and between such nodes. tests/cluster runs it on those.
//
// ranks: 13
// variants: unbuffered
#include <sys/syscall.h>

#include "scratch_files.h"

#define WORLD MPI_COMM_WORLD

enum { long_count = 70001, most_ranks = 64, block = 3 };

static int rank, size;

static void long_broadcasts_arrive_from_any_root(void) {
  static int values[long_count];
  for (int root = size - 1; root >= 0; root -= 7) {
    for (int i = 0; i < long_count; ++i) values[i] = rank == root ? i + root : -1;
    CHECK_SUCCESS(MPI_Bcast(values, long_count, MPI_INT, root, WORLD));
    for (int i = 0; i < long_count; ++i) CHECK_EQUAL(values[i], i + root);
  }
}

static int value_between(int from, int to, int index) { return (((from * most_ranks) + to) * block) + index; }

static void short_blocks_reach_their_ranks(MPI_Comm comm, int in_place) {
  int out[most_ranks][block];
  int in[most_ranks][block];
  MPI_Request request;
  const int self = rank_in(comm);
  for (int i = 0; i < size * block; ++i)
    (in_place ? in : out)[i / block][i % block] = value_between(self, i / block, i % block);
  CHECK_SUCCESS(MPI_Ialltoall(in_place ? MPI_IN_PLACE : out, block, MPI_INT, in, block, MPI_INT, comm, &request));
  CHECK_SUCCESS(MPI_Wait(&request, MPI_STATUS_IGNORE));
  for (int i = 0; i < size * block; ++i)
    CHECK_EQUAL(in[i / block][i % block], value_between(i / block, self, i % block));
  CHECK_SUCCESS(MPI_Alltoall(in, block, MPI_INT, out, block, MPI_INT, comm));
  for (int i = 0; i < size * block; ++i)
    CHECK_EQUAL(out[i / block][i % block], value_between(self, i / block, i % block));
}

static int shared_mappings(void) {
  char line[512];
  int count = 0;
  FILE* maps = fopen("/proc/self/maps", "r");
  CHECK(maps != NULL);
  while (fgets(line, sizeof line, maps)) count += strstr(line, "mpid-shared") != NULL;
  CHECK(fclose(maps) == 0);
  return count;
}

static void sum(MPI_Comm comm, int round) {
  int values[2] = {rank + round, 1};
  CHECK_SUCCESS(MPI_Allreduce(MPI_IN_PLACE, values, 2, MPI_INT, MPI_SUM, comm));
  CHECK_EQUAL(values[0], (size * (size - 1) / 2) + (size * round));
  CHECK_EQUAL(values[1], size);
}

static void communicators_of_the_same_ranks_share_their_memory(void) {
  for (int round = 0; round < 40; ++round) sum(WORLD, round);
  const int mappings = shared_mappings();
  MPI_Comm copies[2];
  CHECK_SUCCESS(MPI_Comm_dup(WORLD, &copies[0]));
  CHECK_SUCCESS(MPI_Comm_split(WORLD, 0, rank, &copies[1]));
  for (int round = 0; round < 80; ++round) {
    sum(copies[round % 2], round);
    if (round % 3 == 0) CHECK_SUCCESS(MPI_Barrier(WORLD));
  }
  CHECK_EQUAL(shared_mappings(), mappings);
  CHECK_SUCCESS(MPI_Comm_free(&copies[0]));
  CHECK_SUCCESS(MPI_Comm_free(&copies[1]));
}

enum { stripe_bytes = 1 << 10, record_bytes = 300, header_bytes = 2 * stripe_bytes + 7 };

static int writes;

// Takes the place of the C library's.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t pwrite(int file, const void* data, size_t bytes, off_t offset) {
  if (offset != header_bytes && offset % stripe_bytes != 0) writes += most_ranks;
  ++writes;
  return syscall(SYS_pwrite64, file, data, bytes, offset);
}

static void short_records_of_several_nodes_are_written_in_whole_stripes(void) {
  MPI_Comm node;
  CHECK_SUCCESS(MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  char record[record_bytes];
  MPI_File file = open_scratch_file(WORLD, "records");
  set_hint(file, "cb_nodes", "3");
  set_hint(file, "striping_unit", "1024");
  memset(record, rank + 1, record_bytes);
  CHECK_SUCCESS(MPI_File_write_at_all(file, header_bytes + (rank * record_bytes), record, record_bytes, MPI_CHAR,
                                      MPI_STATUS_IGNORE));
  CHECK_SUCCESS(MPI_Allreduce(MPI_IN_PLACE, &writes, 1, MPI_INT, MPI_SUM, WORLD));
  CHECK(size_of(node) == size ? writes >= size : writes >= 1 && writes <= 3);
  settle(file);
  const int next = (rank + 1) % size;
  CHECK_SUCCESS(
      MPI_File_read_at(file, header_bytes + (next * record_bytes), record, record_bytes, MPI_CHAR, MPI_STATUS_IGNORE));
  for (int i = 0; i < record_bytes; ++i) CHECK_EQUAL(record[i], next + 1);
  CHECK_SUCCESS(MPI_File_close(&file));
  CHECK_SUCCESS(MPI_Comm_free(&node));
}

int main(void) {
  MPI_Init(NULL, NULL);
  rank = rank_in(WORLD);
  size = size_of(WORLD);
  CHECK(size <= most_ranks);
  MPI_Comm shuffled;
  CHECK_SUCCESS(MPI_Comm_split(WORLD, 0, rank % 3, &shuffled));
  long_broadcasts_arrive_from_any_root();
  for (int way = 0; way < 4; ++way) short_blocks_reach_their_ranks(way < 2 ? WORLD : shuffled, way % 2);
  communicators_of_the_same_ranks_share_their_memory();
  short_records_of_several_nodes_are_written_in_whole_stripes();
  CHECK_SUCCESS(MPI_Comm_free(&shuffled));
  return MPI_Finalize();
}
