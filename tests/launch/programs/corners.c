// Two ranks in the corners of the library:  corners CASE [WORD]
#define _GNU_SOURCE
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>

enum { bytes = 4 << 20 };

static int rank;
static const char* word;

static int is(const char* text) { return strcmp(word, text) == 0; }

static void pass_on(char* buffer) {
  if (rank == 0) MPI_Send(buffer, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
  if (rank == 1) MPI_Recv(buffer, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

// The second half of the buffer of the rank WORD is not there.
static void short_buffer(void) {
  char* buffer = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (is(rank == 0 ? "0" : "1")) mprotect(buffer + bytes / 2, bytes / 2, PROT_NONE);
  pass_on(buffer);
}

static void fresh_memory(void) {
  char* buffer = aligned_alloc(4096, bytes);
  if (rank == 0) memset(buffer, 1, bytes);
  pass_on(buffer);
  if (memchr(buffer, 0, bytes) != NULL) MPI_Abort(MPI_COMM_WORLD, 3);
  free(buffer);
}

// NOLINTBEGIN(bugprone-signal-handler): programs do this
static void explain_and_abort(int number) {
  char text[MPI_MAX_ERROR_STRING];
  MPI_Comm_rank(MPI_COMM_WORLD, &number);
  MPI_Error_string(MPI_ERR_OTHER, text, &number);
  MPI_Abort(MPI_COMM_WORLD, 7);
}

// Both ranks are busy in MPI when the timer of one runs out, and the other then gets SIGTERM.
static void interrupted(void) {
  char *out = calloc(bytes, 1), *in = malloc(bytes);
  (void)signal(SIGALRM, explain_and_abort);
  (void)signal(SIGTERM, explain_and_abort);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50000}, NULL);
  for (;;) MPI_Sendrecv(out, bytes, MPI_BYTE, 0, 0, in, bytes, MPI_BYTE, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}
// NOLINTEND(bugprone-signal-handler)

static volatile sig_atomic_t is_stopped;
static void note_stop(int number) { is_stopped = number; }

// Rank 1 dies while rank 0 looks for its messages. Rank 0 then gets its signal, and goes on to the end.
static void survivor(void) {
  int found = 0;
  (void)signal(SIGTERM, note_stop);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) (void)raise(SIGKILL);
  while (!is_stopped) MPI_Iprobe(1, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  MPI_Send(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
  MPI_Finalize();
  exit(puts("saved") < 0);
}

// The ranks first talk after MPI_Finalize. WORD says what rank 1 does instead, if anything.
static void late_session(void) {
  static char buffer[64 << 10];
  MPI_Session session;
  MPI_Group group;
  MPI_Comm comm;
  MPI_Finalize();
  if (rank == 1 && is("exits")) exit(0);
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "late", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  if (rank == 1 && is("aborts")) MPI_Abort(comm, 7);
  for (int i = 0; i < 16; ++i) {
    buffer[sizeof buffer - 1] = (char)(rank * i);
    if (rank == 1) MPI_Send(buffer, sizeof buffer, MPI_BYTE, 0, 0, comm);
    if (rank == 0) MPI_Recv(buffer, sizeof buffer, MPI_BYTE, 1, 0, comm, MPI_STATUS_IGNORE);
  }
  if (rank == 0) printf("%d\n", buffer[sizeof buffer - 1]);
  MPI_Comm_free(&comm);
  MPI_Group_free(&group);
  exit(MPI_Session_finalize(&session));
}

int main(int argc, char** argv) {
  int level = 0;
  word = argc > 2 ? argv[2] : "";
  const int below_multiple = is("serialized") ? MPI_THREAD_SERIALIZED : MPI_THREAD_SINGLE;
  MPI_Init_thread(NULL, NULL, is("multiple") ? MPI_THREAD_MULTIPLE : below_multiple, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (strcmp(argv[1], "short_buffer") == 0) short_buffer();
  if (strcmp(argv[1], "fresh_memory") == 0) fresh_memory();
  if (strcmp(argv[1], "interrupted") == 0) interrupted();
  if (strcmp(argv[1], "survivor") == 0) survivor();
  if (strcmp(argv[1], "late_session") == 0) late_session();
  return MPI_Finalize();
}
