// Worlds that meet. The first argument names a part, as main() lists them.
#include <dirent.h>
#include <malloc.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char* program;

static int count_descriptors(void) {
  DIR* folder = opendir("/proc/self/fd");
  int count = 0;
  if (folder == NULL) abort();
  while (readdir(folder) != NULL) ++count;
  closedir(folder);
  return count;
}

static MPI_Comm spawn(const char* command, char* part, const char* host) {
  MPI_Comm children;
  MPI_Info hints;
  MPI_Info_create(&hints);
  if (host != NULL) MPI_Info_set(hints, "host", host);
  MPI_Comm_spawn(command, (char*[]){part, NULL}, 1, hints, 0, MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE);
  MPI_Info_free(&hints);
  return children;
}

// After each quarter of the rounds it prints its descriptors and the bytes of its heap.
static void spawn_repeatedly(long rounds) {
  for (long round = 1; round <= rounds; ++round) {
    MPI_Comm child = spawn(program, "leave", NULL);
    MPI_Comm_disconnect(&child);
    if (round % (rounds / 4) == 0) printf("%d %zu\n", count_descriptors(), mallinfo2().uordblks + mallinfo2().hblkhd);
  }
}

static void* spawn_for_main_thread(void* child) {
  *(MPI_Comm*)child = spawn(program, "talk", NULL);
  return NULL;
}

static MPI_Comm spawn_in_short_lived_thread(void) {
  MPI_Comm child;
  pthread_t thread;
  if (pthread_create(&thread, NULL, spawn_for_main_thread, (void*)&child) != 0 || pthread_join(thread, NULL) != 0)
    abort();
  return child;
}

// Each side prints the remote size and the sum of the remote ranks, once.
static void talk(MPI_Comm inter) {
  int rank = 0;
  int size = 0;
  int sum = 0;
  MPI_Comm_rank(inter, &rank);
  MPI_Comm_remote_size(inter, &size);
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, inter);
  if (rank == 0) printf("%d %d\n", size, sum);
  (void)fflush(stdout);
}

static MPI_Comm accept_client(void) {
  char port[MPI_MAX_PORT_NAME];
  MPI_Comm inter;
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    MPI_Open_port(MPI_INFO_NULL, port);
    puts(port);
    (void)fflush(stdout);
  }
  MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter);
  return inter;
}

static MPI_Comm connect_to_server(void) {
  char port[MPI_MAX_PORT_NAME];
  MPI_Comm inter;
  FILE* file = fopen("port", "r");
  if (file == NULL || fgets(port, sizeof port, file) == NULL || fclose(file) != 0) abort();
  MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter);
  return inter;
}

// `then` is "wait" for a message that never comes, "part" and then sleep, or anything else to finalize.
static void converse(MPI_Comm inter, const char* then) {
  talk(inter);
  if (strcmp(then, "wait") == 0) MPI_Recv(NULL, 0, MPI_INT, 0, 0, inter, MPI_STATUS_IGNORE);
  if (strcmp(then, "part") != 0) return;
  MPI_Comm_disconnect(&inter);
  puts("parted");
  (void)fflush(stdout);
  (void)getchar();
}

enum { long_bytes = 1 << 20 };
static char message[long_bytes];

// Both sides free their communicator while the child's receive is under way.
static void leave_child_waiting(const char* with) {
  MPI_Comm child = spawn(program, "await", NULL);
  MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
  if (strcmp(with, "message") == 0) MPI_Bsend(memset(message, 1, long_bytes), long_bytes, MPI_BYTE, 0, 0, child);
  MPI_Comm_free(&child);
}

static void await_after_free(MPI_Comm* parent) {
  MPI_Request request;
  MPI_Irecv(message, long_bytes, MPI_BYTE, 0, 0, *parent, &request);
  MPI_Comm_free(parent);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  printf("%d\n", message[long_bytes - 1]);
}

int main(int argc, char** argv) {
  MPI_Comm parent;
  const char* part = argv[1];
  char* argument = argc > 2 ? argv[2] : "";
  program = argv[0];
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
  MPI_Comm_get_parent(&parent);
  if (strcmp(part, "repeat") == 0) spawn_repeatedly(strtol(argument, NULL, 10));
  if (strcmp(part, "server") == 0) converse(accept_client(), argument);
  if (strcmp(part, "client") == 0) converse(connect_to_server(), argument);
  if (strcmp(part, "thread") == 0) talk(spawn_in_short_lived_thread());
  if (strcmp(part, "free") == 0) leave_child_waiting(argument);
  if (strcmp(part, "run") == 0) spawn(argument, NULL, NULL);
  if (strcmp(part, "spawn") == 0) {
    MPI_Comm child = spawn(program, argument, argc > 3 ? argv[3] : NULL);
    MPI_Comm_disconnect(&child);
  }

  // The parts of children.
  if (strcmp(part, "talk") == 0) talk(parent);
  if (strcmp(part, "await") == 0) await_after_free(&parent);
  if (strcmp(part, "abort") == 0) MPI_Abort(MPI_COMM_WORLD, 42);
  if (strcmp(part, "where") == 0) puts(getenv("MPID_NODE"));
  if (parent != MPI_COMM_NULL) MPI_Comm_disconnect(&parent);
  if (strcmp(part, "linger") == 0) {
    puts("alone");
    pause();
  }
  return MPI_Finalize();
}
