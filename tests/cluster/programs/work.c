// A job whose whole output can be foretold.
//
//   work FILE PAUSE_MS [NODE]
//
// Rank 0 spreads its standard input. Then all ranks swap messages in rounds, until FILE exists. Each prints "RANK
// ROUND" for every round, and at last "RANK end BYTES SUM". Rank 0 prints "ready" after the first round, and "ending"
// after the last. With NODE, one more rank is spawned there and takes part.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static MPI_Comm everybody;
static int rank;
static int size;
static long bytes;
static long sum;

static void gather_everybody(char** argv) {
  MPI_Comm others;
  MPI_Comm_get_parent(&others);
  const int is_spawned = others != MPI_COMM_NULL;
  everybody = MPI_COMM_WORLD;
  if (argv[3] == NULL) return;
  if (!is_spawned) {
    MPI_Info hints;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "host", argv[3]);
    MPI_Comm_spawn(argv[0], argv + 1, 1, hints, 0, MPI_COMM_WORLD, &others, MPI_ERRCODES_IGNORE);
  }
  MPI_Intercomm_merge(others, is_spawned, &everybody);
}

static void spread_input(void) {
  static unsigned char block[1 << 16];
  for (int count = 1; count > 0; bytes += count) {
    if (rank == 0) count = (int)fread(block, 1, sizeof block, stdin);
    MPI_Bcast(&count, 1, MPI_INT, 0, everybody);
    MPI_Bcast(block, count, MPI_BYTE, 0, everybody);
    for (int place = 0; place < count; ++place) sum += block[place];
  }
}

static int is_last_round(int round, const char* path) {
  int mine[2] = {round + rank, rank == 0 && access(path, F_OK) == 0};
  int all[2];
  MPI_Allreduce(mine, all, 2, MPI_INT, MPI_SUM, everybody);
  if (all[0] != (round * size) + (size * (size - 1) / 2)) MPI_Abort(everybody, 3);
  return all[1];
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  gather_everybody(argv);
  MPI_Comm_rank(everybody, &rank);
  MPI_Comm_size(everybody, &size);
  spread_input();
  for (int round = 1;; ++round) {
    const int last = is_last_round(round, argv[1]);
    printf("%d %d\n", rank, round);
    if (rank == 0 && round == 1) puts("ready");
    if (last) break;
    usleep(1000 * (useconds_t)strtol(argv[2], NULL, 10));
  }
  if (rank == 0) puts("ending");
  printf("%d end %ld %ld\n", rank, bytes, sum);
  MPI_Finalize();
  return 0;
}
