// Heat spreads round a ring of cells, and the job outlives a lost node:
//
//   mpictl submit --set on_failure=continue -n 6 ./heat STEPS
//
// Each rank keeps its last checkpoint, and a copy of that of the rank half the ring away, which is on another node.
// After a loss the survivors spawn replacements, and all go back to the checkpoint. A second loss during that repair
// ends the job.
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

enum { cells = 1000, steps_per_checkpoint = 100 };

struct State {
  long step;               // -1 in a replacement that has none yet
  double heat[cells + 2];  // the first and last are the neighbours'
};

static MPI_Comm ring;
static int rank, size;
static struct State now, saved = {-1, {0}}, guarded = {-1, {0}};

// Sends to the rank so far ahead, and receives from the one so far behind.
static bool pass(int distance, const void* out, void* in, int bytes) {
  const int ahead = (rank + size + distance) % size;
  const int behind = (rank + size - distance) % size;
  return MPI_Sendrecv(out, bytes, MPI_BYTE, ahead, 0, in, bytes, MPI_BYTE, behind, 0, ring, MPI_STATUS_IGNORE) ==
         MPI_SUCCESS;
}

static bool advance(long last_step) {
  for (int count = 0; count < steps_per_checkpoint && now.step < last_step; ++count) {
    if (!pass(1, &now.heat[cells], &now.heat[0], sizeof(double))) return false;
    if (!pass(-1, &now.heat[1], &now.heat[cells + 1], sizeof(double))) return false;
    const struct State before = now;
    for (int i = 1; i <= cells; ++i) now.heat[i] = (before.heat[i - 1] + before.heat[i] + before.heat[i + 1]) / 3;
    ++now.step;
  }
  return true;
}

// The new checkpoint replaces the old one at all ranks or at none.
static bool checkpoint(bool has_advanced) {
  struct State copy;
  int is_whole = has_advanced && pass(size / 2, &now, &copy, sizeof now);
  if (!is_whole) MPIX_Comm_revoke(ring);  // others may be waiting for this rank
  if (MPIX_Comm_agree(ring, &is_whole) != MPI_SUCCESS || !is_whole) return false;
  saved = now;
  guarded = copy;
  return true;
}

// The replacements take the places that are empty, and get their state back from the ranks that guarded it.
static void close_ring(MPI_Comm others, bool is_replacement) {
  MPI_Comm all;
  MPI_Intercomm_merge(others, is_replacement, &all);
  MPI_Comm_size(all, &size);
  int* is_taken = calloc(size, sizeof(int));
  if (!is_replacement) is_taken[rank] = 1;
  MPI_Allreduce(MPI_IN_PLACE, is_taken, size, MPI_INT, MPI_MAX, all);
  if (is_replacement) {
    int earlier = rank;
    for (rank = 0; is_taken[rank] || earlier-- > 0;) ++rank;
  }
  MPI_Comm_split(all, 0, rank, &ring);
  pass(-(size / 2), &guarded, &now, sizeof now);
  if (!is_replacement) now = saved;
  if (now.step < 0) {
    fputs("heat: both copies of a checkpoint are lost\n", stderr);
    MPI_Abort(ring, 1);
  }
  free(is_taken);
  MPI_Comm_free(&all);
  MPI_Comm_free(&others);
  MPI_Comm_set_errhandler(ring, MPI_ERRORS_RETURN);
}

static void repair(char** argv) {
  MPI_Comm survivors, replacements;
  int survivor_count = 0;
  MPIX_Comm_shrink(ring, &survivors);
  MPI_Comm_free(&ring);
  MPI_Comm_set_errhandler(survivors, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_size(survivors, &survivor_count);
  MPI_Comm_spawn(argv[0], argv + 1, size - survivor_count, MPI_INFO_NULL, 0, survivors, &replacements,
                 MPI_ERRCODES_IGNORE);
  MPI_Comm_free(&survivors);
  close_ring(replacements, false);
}

int main(int argc, char** argv) {
  MPI_Comm parents;
  MPI_Init(&argc, &argv);
  const long last_step = argc > 1 ? strtol(argv[1], NULL, 10) : 100000;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_get_parent(&parents);
  if (parents != MPI_COMM_NULL) {
    close_ring(parents, true);
  } else {
    MPI_Comm_dup(MPI_COMM_WORLD, &ring);
    MPI_Comm_set_errhandler(ring, MPI_ERRORS_RETURN);
    now.heat[1] = 1000.0 * (rank + 1);
    saved = now;
  }

  // The first checkpoint after a start or a repair only spreads the copies.
  for (bool is_fresh = true; is_fresh || now.step < last_step;) {
    is_fresh = !checkpoint(is_fresh || advance(last_step));
    if (is_fresh) repair(argv);
  }
  printf("rank %d after %ld steps: %.12f\n", rank, now.step, now.heat[1]);
  MPI_Comm_free(&ring);
  MPI_Finalize();
  return 0;
}
