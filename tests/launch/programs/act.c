// An MPI program that starts, ends or misbehaves as it is told:  act PART [NUMBER | WORD...]
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static int rank;
static int size;
static char** words;  // those after PART
static volatile sig_atomic_t signals_caught;

static int number(void) { return (int)strtol(words[0], NULL, 10); }
static int is_last(void) { return rank == size - 1; }

static void receive_from(int peer) {
  int value = 0;
  MPI_Recv(&value, 1, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

// Returns only in the last rank.
static void wait_for_last(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (!is_last()) receive_from(size - 1);
}

static void hello(void) {
  int sum = 0;
  int length = 0;
  char node[MPI_MAX_PROCESSOR_NAME];
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Get_processor_name(node, &length);
  printf("%d of %d sum %d on %s\n", rank, size, sum, node);
}

static void last_exits(void) {
  wait_for_last();
  _exit(number());
}

static void last_crashes(void) {
  wait_for_last();
  printf("not flushed\n");
  (void)raise(SIGSEGV);
}

static void last_aborts(void) {
  wait_for_last();
  (void)fputs("last words", stderr);
  MPI_Abort(MPI_COMM_WORLD, number());
}

// The last rank fails after MPI_Finalize; the others go on until it is gone.
static void fail_late(void) {
  int victim = getpid();
  MPI_Bcast(&victim, 1, MPI_INT, size - 1, MPI_COMM_WORLD);
  MPI_Finalize();
  if (is_last()) exit(number());
  while (kill(victim, 0) == 0) usleep(1000);
  usleep(100000);  // a wrongful kill would come now
  printf("survived\n");
  exit(0);
}

static void count_signal(int signal) { signals_caught += signal == SIGUSR1; }

// Rank 0 waits for SIGUSR1 outside MPI, and the others inside.
static void checkpoint(void) {
  const struct sigaction action = {.sa_handler = count_signal};
  sigaction(SIGUSR1, &action, NULL);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) {
    printf("ready\n");
    while (!signals_caught) usleep(1000);
    for (int peer = 1; peer < size; peer++) MPI_Send(&peer, 1, MPI_INT, peer, 0, MPI_COMM_WORLD);
  } else {
    receive_from(0);
    while (!signals_caught) usleep(1000);
  }
  printf("caught %d\n", signals_caught);
}

static void note_stop(int signal) { signals_caught = signal; }

// Each of these needs the lead: the address of a rank that was never spoken to, a name, and an answer about spawning.
static void use_services(void) {
  char port[MPI_MAX_PORT_NAME] = "pier";
  MPI_Comm children = MPI_COMM_NULL;
  if (rank == 0) MPI_Publish_name("harbour", MPI_INFO_NULL, port);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Lookup_name("harbour", MPI_INFO_NULL, port);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  const int spawned =
      MPI_Comm_spawn("true", MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &children, MPI_ERRCODES_IGNORE);
  if (spawned == MPI_SUCCESS) MPI_Abort(MPI_COMM_WORLD, 9);
}

// HOW: each rank says "ready" and waits for SIGTERM or SIGINT. Rank 0 then writes the file `state`, which it closes
// only after MPI_Finalize. The last rank `dies` of the signal, `aborts` or `hangs`; or all ranks `ask`, `read` or
// `print`.
static void save(void) {
  const char* how = words[0] == NULL ? "" : words[0];
  const struct sigaction action = {.sa_handler = note_stop};
  if (!is_last() || strcmp(how, "dies") != 0) {
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGINT, &action, NULL);
  }
  printf("ready\n");
  (void)fflush(stdout);
  while (!signals_caught) usleep(1000);
  if (is_last() && strcmp(how, "aborts") == 0) MPI_Abort(MPI_COMM_WORLD, 9);
  if (is_last() && strcmp(how, "hangs") == 0) receive_from(0);
  if (strcmp(how, "ask") == 0) use_services();
  printf("saving\n");
  (void)fflush(stdout);
  if (strcmp(how, "read") == 0 && rank == 0 && getchar() != 'y') MPI_Abort(MPI_COMM_WORLD, 9);
  for (int line = 0; strcmp(how, "print") == 0 && line < 4000; line++) printf("%0999d\n", line);
  FILE* state = rank == 0 ? fopen("state", "w") : NULL;
  if (state != NULL) (void)fputs("saved", state);
  MPI_Finalize();
  exit(state != NULL ? fclose(state) : 0);
}

// Rank 0 runs a shell command while the others wait.
static void run_command(void) {
  if (rank == 0 && system(words[0]) != 0) MPI_Abort(MPI_COMM_WORLD, 9);  // NOLINT(cert-env33-c)
  MPI_Barrier(MPI_COMM_WORLD);
}

// HOST PROGRAM ARG...: spawns two ranks, or prints why that failed.
static void spawn(void) {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Comm children = MPI_COMM_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "host", words[0]);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  if (MPI_Comm_spawn(words[1], words + 2, 2, info, 0, MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE) == MPI_SUCCESS) {
    MPI_Comm_disconnect(&children);
  } else {
    printf("refused\n");
  }
  MPI_Info_free(&info);
}

static void hoard_blocks_of(size_t bytes) {
  static void* hoard;
  setrlimit(RLIMIT_DATA, &(struct rlimit){1, 1});
  for (void** block = NULL; (block = (void**)malloc(bytes)) != NULL; hoard = (void*)block) *block = hoard;
}

static void send_without_any_memory(void) {
  if (!is_last()) receive_from(size - 1);
  for (size_t bytes = 1024; bytes > 0; bytes -= 8) hoard_blocks_of(bytes);
  MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
}

// The last rank has no room for a message that comes before its receive, and wants errors returned.
static void run_out_of_memory(void) {
  static char early[32 << 10];
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  if (is_last()) {
    void* volatile spare = malloc(4096);  // or the compiler would drop it
    hoard_blocks_of(8192);
    free(spare);
    MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    receive_from(0);
    _exit(3);
  }
  receive_from(size - 1);
  MPI_Send(early, sizeof early, MPI_CHAR, size - 1, 1, MPI_COMM_WORLD);
  MPI_Send(&rank, 1, MPI_INT, size - 1, 0, MPI_COMM_WORLD);
}

static const struct {
  const char* name;
  void (*play)(void);
} parts[] = {{"hello", hello},
             {"exit", last_exits},
             {"crash", last_crashes},
             {"abort", last_aborts},
             {"fail-late", fail_late},
             {"checkpoint", checkpoint},
             {"run", run_command},
             {"spawn", spawn},
             {"starve", run_out_of_memory},
             {"save", save},
             {"starve-send", send_without_any_memory}};

int main(int argc, char** argv) {
  MPI_Comm parent = MPI_COMM_NULL;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_get_parent(&parent);
  if (parent != MPI_COMM_NULL) MPI_Comm_disconnect(&parent);
  words = argv + 2;
  for (size_t i = 0; argc > 1 && i < sizeof parts / sizeof *parts; i++) {
    if (strcmp(parts[i].name, argv[1]) == 0) parts[i].play();
  }
  return MPI_Finalize();
}
