#include <fcntl.h>
#include <sys/socket.h>

#include "libmpi/bindings/arguments.hpp"
#include "libmpi/bindings/communicators.hpp"
#include "libmpi/bindings/hints.hpp"
#include "libmpi/comm/context.hpp"
#include "libmpi/dynamic/names.hpp"
#include "libmpi/dynamic/port.hpp"
#include "libmpi/dynamic/session.hpp"
#include "libmpi/dynamic/spawn.hpp"
#include "libmpi/p2p/job.hpp"

namespace mpid::bindings {
namespace {

using Programs = std::vector<wire::SpawnProgram>;

void require_started() {
  if (!p2p::engine_started()) fail(ErrorCode::other, "MPI is not initialized: call MPI_Init or MPI_Session_init first");
}

std::string_view checked_port(const char* port_name) {
  if (port_name == nullptr) fail(ErrorCode::port, "the port's name is null");
  return port_name;
}

std::string_view checked_service(const char* service_name, MPI_Info info) {
  require_started();
  checked_hints(info);
  return checked_text(service_name, "the service's name");
}

// Only the root calls `open`, so the arguments that it uses are ignored at other ranks.
void give_connection(MPI_Comm comm, int root, MPI_Comm* out, FunctionRef<dynamic::LeaderLink()> open) {
  comm::Communicator& local = checked_intra(comm);
  checked_member(local.group(), root, "root", ErrorCode::root);
  give_communicator(out, [&] { return dynamic::connect_over_link(local, root, open); });
}

wire::SpawnProgram checked_program(const char* command, char** argv, int maxprocs, MPI_Info info) {
  std::vector<std::string> words = {std::string{checked_text(command, "the command")}};
  for (; argv != MPI_ARGV_NULL && *argv != nullptr; ++argv) words.emplace_back(*argv);
  return dynamic::plan_program(std::move(words), maxprocs, checked_hints(info));
}

// Only the root knows how many codes there are, and which processes the hint `soft` has left out.
void spawn(MPI_Comm comm, int root, MPI_Comm* intercomm, int* errcodes, FunctionRef<Programs()> plan) {
  std::vector<std::uint32_t> wanted;
  Programs programs;
  give_connection(comm, root, intercomm, [&] {
    programs = plan();
    for (const wire::SpawnProgram& program : programs) wanted.push_back(program.ranks);
    if (int* next = errcodes; errcodes != MPI_ERRCODES_IGNORE) {
      for (const std::uint32_t ranks : wanted) next = std::fill_n(next, ranks, MPI_ERR_SPAWN);
    }
    return dynamic::start_world(programs);
  });
  if (errcodes == MPI_ERRCODES_IGNORE) return;
  if (programs.empty()) std::fill_n(errcodes, checked<comm::Communicator>(*intercomm).peer_count(), MPI_SUCCESS);
  for (std::size_t program = 0; program < programs.size(); errcodes += wanted[program++])
    std::fill_n(errcodes, programs[program].ranks, MPI_SUCCESS);
}

void mpi_comm_spawn(const char* command, char** argv, int maxprocs, MPI_Info info, int root, MPI_Comm comm,
                    MPI_Comm* intercomm, int* errcodes) {
  spawn(comm, root, intercomm, errcodes, [&] { return Programs{checked_program(command, argv, maxprocs, info)}; });
}

void mpi_comm_spawn_multiple(int count, char** commands, char*** argvs, const int* maxprocs, const MPI_Info* infos,
                             int root, MPI_Comm comm, MPI_Comm* intercomm, int* errcodes) {
  spawn(comm, root, intercomm, errcodes, [&] {
    if (count <= 0) fail(ErrorCode::arg, "the number of commands is {}", count);
    required(commands, "the commands");
    required(maxprocs, "the numbers of processes");
    required(infos, "the info objects");
    Programs programs;
    for (int index = 0; index < count; ++index) {
      char** argv = argvs == MPI_ARGVS_NULL ? MPI_ARGV_NULL : argvs[index];
      programs.push_back(checked_program(commands[index], argv, maxprocs[index], infos[index]));
    }
    return programs;
  });
}

void mpi_comm_get_parent(MPI_Comm* parent) {
  require_started();
  const comm::Communicator* communicator = dynamic::parent_communicator();
  store(parent, communicator != nullptr ? handle_of<MPI_Comm>(*communicator) : MPI_COMM_NULL);
}

void mpi_open_port(MPI_Info info, char* port_name) {
  require_started();
  checked_hints(info);
  required(port_name, "the port's name");
  store_text(port_name, MPI_MAX_PORT_NAME, dynamic::open_port(), "the port's name");
}

void mpi_close_port(const char* port_name) { dynamic::close_port(checked_port(port_name)); }

void mpi_comm_accept(const char* port_name, MPI_Info info, int root, MPI_Comm comm, MPI_Comm* newcomm) {
  give_connection(comm, root, newcomm, [&] {
    return dynamic::accept_at(checked_port(port_name), dynamic::timeout_in(checked_hints(info)));
  });
  dynamic::note_strangers(checked<comm::Communicator>(*newcomm));
}

void mpi_comm_connect(const char* port_name, MPI_Info info, int root, MPI_Comm comm, MPI_Comm* newcomm) {
  give_connection(comm, root, newcomm, [&] {
    return dynamic::connect_to(checked_port(port_name),
                               dynamic::timeout_in(checked_hints(info)).value_or(dynamic::default_connect_timeout));
  });
  dynamic::note_strangers(checked<comm::Communicator>(*newcomm));
}

void mpi_comm_join(int fd, MPI_Comm* intercomm) {
  require_started();
  int type = 0;
  socklen_t size = sizeof type;
  if (::getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &size) != 0 || type != SOCK_STREAM) {
    fail(ErrorCode::arg, "descriptor {} is not a stream socket", fd);
  }
  const Ref<comm::Communicator> alone =
      make_ref<comm::Communicator>(comm::fresh_context(), dynamic::process_set("mpi://SELF"));
  if (const comm::Communicator* self = comm::self_communicator()) alone->error_handler = self->error_handler;
  const auto open = [fd] {
    return dynamic::LeaderLink{dynamic::opened(::fcntl(fd, F_DUPFD_CLOEXEC, 0), ErrorCode::other, "dup"), true};
  };
  give_communicator(intercomm, [&] { return dynamic::connect_over_link(*alone, 0, open); });
  dynamic::note_strangers(checked<comm::Communicator>(*intercomm));
}

void mpi_comm_disconnect(MPI_Comm* comm) {
  comm::Communicator& communicator = prepare_to_free(comm);
  dynamic::disconnect(communicator);
  free_handle(communicator, comm);
}

void mpi_publish_name(const char* service_name, MPI_Info info, const char* port_name) {
  dynamic::publish_name(checked_service(service_name, info), checked_port(port_name));
}

void mpi_lookup_name(const char* service_name, MPI_Info info, char* port_name) {
  store_text(port_name, MPI_MAX_PORT_NAME, dynamic::look_up_name(checked_service(service_name, info)),
             "the port's name");
}

void mpi_unpublish_name(const char* service_name, MPI_Info info, const char* port_name) {
  dynamic::unpublish_name(checked_service(service_name, info), checked_port(port_name));
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/dynamic_processes.inc"
