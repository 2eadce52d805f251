// Ports, published names and joins within one job.
// ranks: 3
#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include "hints.h"
#include "members.h"

static int me;

static void groups_meet_through_a_published_name(void) {
  char port[MPI_MAX_PORT_NAME] = "";
  MPI_Comm side;
  MPI_Comm inter;
  CHECK_SUCCESS(MPI_Comm_split(MPI_COMM_WORLD, me == 0, 0, &side));
  if (me == 2) {
    CHECK_SUCCESS(MPI_Open_port(MPI_INFO_NULL, port));
    CHECK_SUCCESS(MPI_Publish_name("ocean", MPI_INFO_NULL, port));
    CHECK_ERROR(MPI_Publish_name("ocean", MPI_INFO_NULL, port), MPI_ERR_SERVICE);
  }
  CHECK_SUCCESS(MPI_Barrier(MPI_COMM_WORLD));
  if (me == 0) {
    CHECK_SUCCESS(MPI_Lookup_name("ocean", MPI_INFO_NULL, port));
    CHECK_SUCCESS(MPI_Comm_connect(port, MPI_INFO_NULL, 0, side, &inter));
  } else {
    CHECK_SUCCESS(MPI_Comm_accept(me == 2 ? port : NULL, MPI_INFO_NULL, 1, side, &inter));
  }
  CHECK_TEXT(remote_members_of(inter), me == 0 ? "12" : "0");
  use_and_free(&inter);
  use_and_free(&side);
  if (me != 2) return;
  CHECK_SUCCESS(MPI_Unpublish_name("ocean", MPI_INFO_NULL, port));
  CHECK_ERROR(MPI_Unpublish_name("ocean", MPI_INFO_NULL, port), MPI_ERR_SERVICE);
  CHECK_ERROR(MPI_Lookup_name("ocean", MPI_INFO_NULL, port), MPI_ERR_NAME);
  CHECK_SUCCESS(MPI_Close_port(port));
}

static void open_at_rank_0(char* port) {
  if (me == 0) CHECK_SUCCESS(MPI_Open_port(MPI_INFO_NULL, port));
  CHECK_SUCCESS(MPI_Bcast(port, MPI_MAX_PORT_NAME, MPI_CHAR, 0, MPI_COMM_WORLD));
}

static void bad_and_closed_ports_fail_on_all_ranks(void) {
  char port[MPI_MAX_PORT_NAME] = "";
  MPI_Comm inter;
  open_at_rank_0(port);
  if (me == 0) CHECK_SUCCESS(MPI_Close_port(port));
  CHECK_ERROR(MPI_Close_port(port), MPI_ERR_PORT);
  CHECK_ERROR(MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter), MPI_ERR_PORT);
  CHECK_ERROR(MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter), MPI_ERR_PORT);
  CHECK_ERROR(MPI_Comm_connect("nonsense", MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter), MPI_ERR_PORT);
  CHECK_ERROR(MPI_Comm_connect(port, MPI_INFO_NULL, 3, MPI_COMM_WORLD, &inter), MPI_ERR_ROOT);
  CHECK(inter == MPI_COMM_NULL);
}

static void clients_that_gave_up_or_lack_the_secret_are_passed_over(void) {
  MPI_Info impatient = one_hint("timeout", "0.05");
  char port[MPI_MAX_PORT_NAME] = "";
  MPI_Comm inter;
  open_at_rank_0(port);
  if (me != 0) CHECK_ERROR(MPI_Comm_connect(port, impatient, 0, MPI_COMM_SELF, &inter), MPI_ERR_PORT);
  CHECK_SUCCESS(MPI_Barrier(MPI_COMM_WORLD));
  if (me == 0) CHECK_ERROR(MPI_Comm_accept(port, impatient, 0, MPI_COMM_SELF, &inter), MPI_ERR_PORT);
  CHECK_SUCCESS(MPI_Barrier(MPI_COMM_WORLD));

  if (me == 0) {
    for (int client = 0; client < 2; ++client) {
      CHECK_SUCCESS(MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &inter));
      CHECK_SUCCESS(MPI_Comm_disconnect(&inter));
    }
    CHECK_SUCCESS(MPI_Close_port(port));
  } else {
    char wrong[MPI_MAX_PORT_NAME];
    memcpy(wrong, port, sizeof wrong);
    char* last = &wrong[strlen(wrong) - 1];
    *last = *last == '0' ? '1' : '0';
    CHECK_ERROR(MPI_Comm_connect(wrong, MPI_INFO_NULL, 0, MPI_COMM_SELF, &inter), MPI_ERR_PORT);
    CHECK_SUCCESS(MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &inter));
    CHECK_TEXT(remote_members_of(inter), "0");
    CHECK_SUCCESS(MPI_Comm_disconnect(&inter));
  }
  CHECK_SUCCESS(MPI_Info_free(&impatient));
}

// Between ranks 0 and 1.
static int connected_socket(void) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  struct sockaddr* generic = (struct sockaddr*)&address;
  socklen_t size = sizeof address;
  const int own = socket(AF_INET, SOCK_STREAM, 0);
  if (me == 1) {
    CHECK_SUCCESS(MPI_Recv(&address, sizeof address, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    CHECK_EQUAL(connect(own, generic, size), 0);
    return own;
  }
  CHECK(bind(own, generic, size) == 0 && listen(own, 1) == 0 && getsockname(own, generic, &size) == 0);
  CHECK_SUCCESS(MPI_Send(&address, sizeof address, MPI_BYTE, 1, 0, MPI_COMM_WORLD));
  const int accepted = accept(own, NULL, NULL);
  close(own);
  return accepted;
}

static void a_join_leaves_the_socket_as_it_was(void) {
  const int socket = connected_socket();
  MPI_Comm inter;
  char byte = 0;
  CHECK_ERROR(MPI_Comm_join(-1, &inter), MPI_ERR_ARG);
  CHECK_SUCCESS(MPI_Comm_join(socket, &inter));
  CHECK_TEXT(remote_members_of(inter), me == 0 ? "1" : "0");
  use_and_free(&inter);
  CHECK(write(socket, "!", 1) == 1 && read(socket, &byte, 1) == 1 && byte == '!');
  close(socket);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  return_errors();
  me = rank_in(MPI_COMM_WORLD);
  groups_meet_through_a_published_name();
  bad_and_closed_ports_fail_on_all_ranks();
  clients_that_gave_up_or_lack_the_secret_are_passed_over();
  if (me < 2) a_join_leaves_the_socket_as_it_was();
  return MPI_Finalize();
}
