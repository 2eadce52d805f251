// Counts the lines, words and bytes of standard input, as wc(1) does. Rank 0 reads; every rank counts a share.
#include <ctype.h>
#include <limits.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { LINES, WORDS, BYTES, COUNTERS };

static void* resize(void* memory, size_t bytes) {
  void* resized = bytes <= INT_MAX ? realloc(memory, bytes + 1) : NULL;
  if (resized == NULL) {
    fputs("word_count: the input is too long\n", stderr);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  return resized;
}

static unsigned char* read_input(int* length) {
  unsigned char* text = NULL;
  size_t filled = 0;
  for (size_t capacity = 4096;; capacity *= 2) {
    text = resize(text, capacity);
    filled += fread(text + filled, 1, capacity - filled, stdin);
    if (filled < capacity) break;
  }
  *length = (int)filled;
  return text;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank, size, length = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  unsigned char* text = rank == 0 ? read_input(&length) : NULL;
  MPI_Bcast(&length, 1, MPI_INT, 0, MPI_COMM_WORLD);

  int* lengths = resize(NULL, size * sizeof(int));
  int* starts = resize(NULL, size * sizeof(int));
  for (int i = 0; i < size; ++i) {
    lengths[i] = length / size + (i < length % size);
    starts[i] = i == 0 ? 0 : starts[i - 1] + lengths[i - 1];
  }
  const int own = lengths[rank];
  unsigned char* share = resize(NULL, own);
  MPI_Scatterv(text, lengths, starts, MPI_UNSIGNED_CHAR, share, own, MPI_UNSIGNED_CHAR, 0, MPI_COMM_WORLD);

  // A word may straddle two shares, so each rank learns the character before its own.
  unsigned char last = own > 0 ? share[own - 1] : ' ', previous = ' ';
  MPI_Sendrecv(&last, 1, MPI_UNSIGNED_CHAR, rank + 1 < size ? rank + 1 : MPI_PROC_NULL, 0, &previous, 1,
               MPI_UNSIGNED_CHAR, rank > 0 ? rank - 1 : MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

  long counts[COUNTERS] = {[BYTES] = own}, totals[COUNTERS];
  for (int i = 0; i < own; previous = share[i++]) {
    counts[LINES] += share[i] == '\n';
    counts[WORDS] += isspace(previous) && !isspace(share[i]);
  }
  MPI_Reduce(counts, totals, COUNTERS, MPI_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0) {
    printf("%d ranks counted %ld lines, %ld words and %ld bytes\n", size, totals[LINES], totals[WORDS], totals[BYTES]);
  }
  free(share);
  free(starts);
  free(lengths);
  free(text);
  return MPI_Finalize();
}
