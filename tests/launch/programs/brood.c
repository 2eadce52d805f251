// brood COUNT [KEY VALUE]: spawns COUNT children with that hint, and trades messages of many sizes with each.
// It prints the universe, how many children came, and their nodes.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { most_words = 1 << 19, rounds = 60 };
static int words[most_words];

// One side or the other dawdles in some rounds, so that its partner falls asleep.
static void trade(MPI_Comm comm, int partner, int is_parent) {
  for (int round = 0; round < rounds; round++) {
    const int count = (1 << round % 20) - round % 2;
    if (round % 25 == 20 + is_parent) usleep(30000);
    if (round % 3 == 0 ? !is_parent : is_parent) {
      for (int word = 0; word < count; word++) words[word] = round + word;
      MPI_Send(words, count, MPI_INT, partner, round, comm);
      continue;
    }
    MPI_Recv(words, count, MPI_INT, partner, round, comm, MPI_STATUS_IGNORE);
    for (int word = 0; word < count; word++) {
      if (words[word] != round + word) MPI_Abort(comm, 9);
    }
  }
}

static void be_parent(char** argv) {
  int* universe = NULL;
  int is_set = 0;
  int codes[64] = {0};
  const int wanted = (int)strtol(argv[1], NULL, 10);
  MPI_Info hints = MPI_INFO_NULL;
  MPI_Comm children = MPI_COMM_NULL;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, (void*)&universe, &is_set);
  MPI_Info_create(&hints);
  if (argv[2] != NULL) MPI_Info_set(hints, argv[2], argv[3]);
  MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, wanted, hints, 0, MPI_COMM_SELF, &children, codes);
  MPI_Info_free(&hints);
  printf("%d:", is_set ? *universe : 0);
  for (int child = 0; child < wanted && codes[child] == MPI_SUCCESS; child++) {
    char node[MPI_MAX_PROCESSOR_NAME];
    trade(children, child, 1);
    MPI_Recv(node, sizeof node, MPI_CHAR, child, 0, children, MPI_STATUS_IGNORE);
    printf(" %s", node);
  }
  printf("\n");
  MPI_Comm_disconnect(&children);
}

int main(int argc, char** argv) {
  MPI_Comm parent = MPI_COMM_NULL;
  MPI_Init(&argc, &argv);
  MPI_Comm_get_parent(&parent);
  if (parent == MPI_COMM_NULL) {
    be_parent(argv);
  } else {
    char node[MPI_MAX_PROCESSOR_NAME];
    int length = 0;
    MPI_Get_processor_name(node, &length);
    trade(parent, 0, 0);
    MPI_Send(node, length + 1, MPI_CHAR, 0, 0, parent);
    MPI_Comm_disconnect(&parent);
  }
  return MPI_Finalize();
}
