// The MPI job of `mpictl doctor`. Each rank swaps a small and a large message with both its neighbours, and checks
// them. The large one takes full-sized packets, and so finds a wrong MTU.
#include <mpi.h>
#include <stdio.h>

enum { most_words = 1 << 18 };
static unsigned sent[most_words];
static unsigned received[most_words];

static unsigned word_of(int rank, int index) { return ((unsigned)rank * 2654435761U) + (unsigned)index; }

static void swap(int rank, int to, int from, int words) {
  for (int index = 0; index < words; ++index) sent[index] = word_of(rank, index);
  MPI_Sendrecv(sent, words, MPI_UNSIGNED, to, 0, received, words, MPI_UNSIGNED, from, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  for (int index = 0; index < words; ++index) {
    if (received[index] == word_of(from, index)) continue;
    fprintf(stderr, "the message from rank %d to rank %d arrived damaged\n", from, rank);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
}

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const int next = (rank + 1) % size;
  const int previous = (rank + size - 1) % size;
  swap(rank, next, previous, 1);
  swap(rank, next, previous, most_words);
  swap(rank, previous, next, most_words);
  MPI_Finalize();
  return 0;
}
