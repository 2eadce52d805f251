// The program spawns itself. A child's first argument says what it is to do.
// ranks: 1 2
#include <libgen.h>
#include <limits.h>
#include <unistd.h>

#include "hints.h"
#include "members.h"

static char program[PATH_MAX];

static int remote_size_of(MPI_Comm inter) {
  int size = 0;
  CHECK_SUCCESS(MPI_Comm_remote_size(inter, &size));
  return size;
}

static MPI_Comm spawn(char* task, int count, MPI_Comm parents) {
  MPI_Comm children;
  int codes[] = {-1, -1, -1};
  const int root = size_of(parents) - 1;
  const char* command = rank_in(parents) == root ? program : NULL;
  CHECK_SUCCESS(MPI_Comm_spawn(command, (char*[]){task, NULL}, count, MPI_INFO_NULL, root, parents, &children, codes));
  for (int index = 0; index < 3; ++index) CHECK_EQUAL(codes[index], index < count ? MPI_SUCCESS : -1);
  CHECK_EQUAL(remote_size_of(children), count);
  return children;
}

static MPI_Comm merged(MPI_Comm inter, int high) {
  MPI_Comm all;
  CHECK_SUCCESS(MPI_Intercomm_merge(inter, high, &all));
  CHECK_EQUAL(size_of(all), size_of(inter) + remote_size_of(inter));
  CHECK_EQUAL(rank_in(all), rank_in(inter) + (high ? remote_size_of(inter) : 0));
  return all;
}

// Two worlds that only their common parents know are joined through those parents.
static void meet_the_other_children(MPI_Comm local, MPI_Comm peer, int remote_leader) {
  MPI_Comm inter;
  CHECK_SUCCESS(MPI_Intercomm_create(local, 0, peer, remote_leader, 1, &inter));
  use_and_free(&inter);
}

static void siblings_get_to_know_each_other(void) {
  MPI_Comm first = spawn("elder", 2, MPI_COMM_WORLD);
  MPI_Comm second = spawn("younger", 2, MPI_COMM_WORLD);
  MPI_Comm family = merged(first, 0);
  meet_the_other_children(family, second, 0);
  use_and_free(&family);
  CHECK_SUCCESS(MPI_Comm_disconnect(&first));
  CHECK_SUCCESS(MPI_Comm_disconnect(&second));
  CHECK(first == MPI_COMM_NULL);
}

static void check_report(MPI_Comm children, int child, const char* expected) {
  char report[PATH_MAX + 64];
  CHECK_SUCCESS(MPI_Recv(report, sizeof report, MPI_CHAR, child, 0, children, MPI_STATUS_IGNORE));
  CHECK_TEXT(report, expected);
}

static void programs_get_their_arguments_numbers_and_directories(void) {
  char folder[PATH_MAX];
  memcpy(folder, program, sizeof folder);
  MPI_Info hints[] = {one_hint("wdir", "/"), one_hint("wdir", "/proc")};
  char* commands[] = {program, strrchr(program, '/') + 1};
  char** arguments[] = {(char*[]){"report", "-n", NULL}, (char*[]){"report", ":", NULL}};
  MPI_Comm children;
  CHECK_SUCCESS(MPI_Info_set(hints[1], "path", dirname(folder)));
  CHECK_SUCCESS(MPI_Comm_spawn_multiple(2, commands, arguments, (int[]){1, 2}, hints, 0, MPI_COMM_WORLD, &children,
                                        MPI_ERRCODES_IGNORE));
  for (int child = 0; child < 3 && rank_in(children) == 0; ++child) {
    check_report(children, child, child == 0 ? "0 -n /" : "1 : /proc");
  }
  // The children leave this connection only in MPI_Finalize.
  CHECK_SUCCESS(MPI_Comm_free(&children));
  for (int index = 0; index < 2; ++index) CHECK_SUCCESS(MPI_Info_free(&hints[index]));
}

static void report(MPI_Comm parent, const char* argument) {
  char directory[PATH_MAX];
  char text[PATH_MAX + 64];
  int* number = NULL;
  int flag = 0;
  CHECK_SUCCESS(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, (void*)&number, &flag));
  const int length = snprintf(text, sizeof text, "%d %.9s %s", *number, argument, getcwd(directory, sizeof directory));
  CHECK_SUCCESS(MPI_Send(text, length + 1, MPI_CHAR, 0, 0, parent));
}

static void a_missing_program_fails_the_call_on_all_ranks(void) {
  MPI_Comm children;
  int codes[] = {-1, -1};
  CHECK_ERROR(MPI_Comm_spawn("/no/such/program", MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children, codes),
              MPI_ERR_SPAWN);
  CHECK(children == MPI_COMM_NULL);
  if (rank_in(MPI_COMM_WORLD) == 0) CHECK(codes[0] == MPI_ERR_SPAWN && codes[1] == MPI_ERR_SPAWN);
  CHECK_ERROR(MPI_Comm_spawn(program, MPI_ARGV_NULL, -1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children, codes),
              MPI_ERR_ARG);
}

static void be_child(MPI_Comm parent, char** arguments) {
  char name[MPI_MAX_OBJECT_NAME];
  int length = 0;
  CHECK_SUCCESS(MPI_Comm_get_name(parent, name, &length));
  CHECK_TEXT(name, "MPI_COMM_PARENT");
  if (strcmp(arguments[0], "report") == 0) {
    report(parent, arguments[1]);
    return;
  }
  if (strcmp(arguments[0], "elder") == 0) {
    MPI_Comm family = merged(parent, 1);
    meet_the_other_children(family, MPI_COMM_NULL, 0);
    use_and_free(&family);
  } else if (strcmp(arguments[0], "younger") == 0) {
    meet_the_other_children(MPI_COMM_WORLD, parent, 0);
  } else if (strcmp(arguments[0], "breed") == 0) {
    MPI_Comm grandchildren = spawn("leave", 1, MPI_COMM_WORLD);
    CHECK_SUCCESS(MPI_Comm_disconnect(&grandchildren));
  }
  CHECK_SUCCESS(MPI_Comm_disconnect(&parent));
  CHECK_SUCCESS(MPI_Comm_get_parent(&parent));
  CHECK(parent == MPI_COMM_NULL);
}

int main(int argc, char** argv) {
  MPI_Comm parent;
  CHECK(readlink("/proc/self/exe", program, sizeof program - 1) > 0);
  MPI_Init(&argc, &argv);
  return_errors();
  CHECK_SUCCESS(MPI_Comm_get_parent(&parent));
  CHECK_EQUAL(parent != MPI_COMM_NULL, argc > 1);
  if (parent != MPI_COMM_NULL) {
    be_child(parent, &argv[1]);
  } else {
    a_missing_program_fails_the_call_on_all_ranks();
    programs_get_their_arguments_numbers_and_directories();
    siblings_get_to_know_each_other();
    spawn("breed", 2, MPI_COMM_SELF);  // MPI_Finalize leaves this one
  }
  return MPI_Finalize();
}
