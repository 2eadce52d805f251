#include "mpid/supervisor/node/pmi/pmi_server.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"
#include "mpid/supervisor/node/pmi/pmi_text.hpp"

namespace mpid {
namespace {

constexpr std::size_t bytes_per_entry = 128;  // what the table takes beyond the texts
constexpr int max_last_reads = 64;

bool has_ended(const Fd& pidfd) {
  pollfd exit{.fd = pidfd.get(), .events = POLLIN};
  return ::poll(&exit, 1, 0) > 0;
}

int exit_code_in(std::string_view line) {
  const std::string_view text = pmi_field(line, "exitcode").value_or("");
  int code = 1;
  std::from_chars(text.data(), text.data() + text.size(), code);
  return code;
}

}  // namespace

PmiServer::PmiServer(LinkedWorld& world) : world_(world), clients_(world.layout().ranks.size()) {
  if (const std::optional<std::string> mapping = pmi_process_mapping(world.layout().node_of_rank))
    store("PMI_process_mapping", *mapping);
}

Result<Fd> PmiServer::connect(std::size_t local_rank) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) < 0) return errno_error("socket for PMI");
  Client& client = clients_[local_rank];
  client.socket.reset(ends[0]);
  const int on = 1;
  ::setsockopt(ends[0], SOL_SOCKET, SO_PASSCRED, &on, sizeof on);
  ::fcntl(ends[0], F_SETFL, O_NONBLOCK);
  client.watch.emplace(world_.job().loop, ends[0]);
  await(local_rank);
  return Fd{ends[1]};
}

void PmiServer::disconnect(std::size_t local_rank) {
  for (int reads = 0; reads < max_last_reads && clients_[local_rank].socket && read_some(local_rank);) ++reads;
  close(local_rank);
}

void PmiServer::await(std::size_t local_rank) {
  clients_[local_rank].watch->when_readable([this, local_rank] {
    read_some(local_rank);
    if (clients_[local_rank].socket) await(local_rank);
  });
}

// Returns whether anything came.
bool PmiServer::read_some(std::size_t local_rank) {
  Client& client = clients_[local_rank];
  std::array<char, max_pmi_line_bytes> bytes;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred))> control;
  iovec part{bytes.data(), bytes.size()};
  msghdr message{.msg_iov = &part, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  const ssize_t count = ::recvmsg(client.socket.get(), &message, MSG_CMSG_CLOEXEC);
  if (count < 0 && errno == EAGAIN) return false;
  if (count <= 0) {
    close(local_rank);
    world_.program_exited(local_rank);
    return false;
  }
  ucred sender{};
  if (const cmsghdr* header = CMSG_FIRSTHDR(&message); header != nullptr && header->cmsg_type == SCM_CREDENTIALS)
    std::memcpy(&sender, CMSG_DATA(header), sizeof sender);
  client.received.append(bytes.data(), static_cast<std::size_t>(count));
  for (std::size_t end = 0; client.socket && (end = client.received.find('\n')) != std::string::npos;) {
    const std::string line = client.received.substr(0, end);
    client.received.erase(0, end + 1);
    serve(local_rank, sender.pid, line);
  }
  if (client.socket && client.received.size() > max_pmi_line_bytes)
    reject(local_rank, fmt::format("it sent PMI a line of over {} bytes", max_pmi_line_bytes));
  return true;
}

void PmiServer::close(std::size_t local_rank) {
  forget_mpi_process(local_rank);
  clients_[local_rank].watch.reset();
  clients_[local_rank].socket.reset();
}

void PmiServer::serve(std::size_t local_rank, pid_t sender, std::string_view line) {
  Client& client = clients_[local_rank];
  const std::string_view command = pmi_field(line, "cmd").value_or("");
  const bool from_new_process = client.mpi_pid != 0 && client.mpi_pid != sender;
  if (command == "abort") {
    world_.abort(local_rank, exit_code_in(line), [this, local_rank] { close(local_rank); });
  } else if (from_new_process && !has_ended(client.mpi_pidfd)) {
    reject(local_rank, "it has started a second MPI program while its first still runs, which needs mpid's library");
  } else if (command == "init" && (!client.waits || from_new_process)) {
    begin(local_rank, sender, line);
  } else if (pmi_field(line, "mcmd") == "spawn") {
    world_.refuse(local_rank, "MPI_Comm_spawn");
    client.received.clear();
  } else if (client.waits) {
    reject(local_rank, "it sent PMI a request before the answer to its last");
  } else {
    serve_request(local_rank, command, line);
  }
}

void PmiServer::serve_request(std::size_t local_rank, std::string_view command, std::string_view line) {
  using Action = wire::Name::Action;
  const LocalWorld& layout = world_.layout();
  if (command == "get") {
    get(local_rank, line);
  } else if (command == "put") {
    put(local_rank, line);
  } else if (command == "barrier_in") {
    enter_barrier(local_rank);
  } else if (command == "get_maxes") {
    reply(local_rank, fmt::format("cmd=maxes rc=0 kvsname_max=256 keylen_max={} vallen_max={}", max_pmi_key_bytes,
                                  max_pmi_value_bytes));
  } else if (command == "get_appnum") {
    reply(local_rank, fmt::format("cmd=appnum rc=0 appnum={}", layout.program_of(layout.ranks[local_rank])));
  } else if (command == "get_universe_size") {
    reply(local_rank, fmt::format("cmd=universe_size rc=0 size={}", world_.universe_size()));
  } else if (command == "get_my_kvsname") {
    reply(local_rank, "cmd=my_kvsname rc=0 kvsname=" + world_.name());
  } else if (command == "publish_name") {
    ask_name(local_rank, Action::publish, "publish_result", line);
  } else if (command == "lookup_name") {
    ask_name(local_rank, Action::look_up, "lookup_result", line);
  } else if (command == "unpublish_name") {
    ask_name(local_rank, Action::unpublish, "unpublish_result", line);
  } else if (command == "finalize") {
    world_.finalize(local_rank);
    clients_[local_rank].finalized = true;
    forget_mpi_process(local_rank);
    reply(local_rank, "cmd=finalize_ack rc=0");
  } else {
    reject(local_rank, fmt::format("it sent PMI the request {}, which mpid does not know", in_quotes(line)));
  }
}

void PmiServer::begin(std::size_t local_rank, pid_t sender, std::string_view line) {
  if (const std::string_view version = pmi_field(line, "pmi_version").value_or(""); version != "1") {
    reject(local_rank,
           fmt::format("its MPI library asks for version {} of PMI, and mpid serves 1", in_quotes(version)));
    return;
  }
  Client& client = clients_[local_rank];
  if (client.mpi_pid != sender) {
    forget_mpi_process(local_rank);
    world_.begin(local_rank, protocol::RankId::PMI);
    client.mpi_pid = sender;
    client.mpi_pidfd.reset(static_cast<int>(::syscall(SYS_pidfd_open, sender, 0)));
  }
  if (client.mpi_pidfd && !client.mpi_exit_watch) {
    ::fcntl(client.mpi_pidfd.get(), F_SETFL, O_NONBLOCK);
    client.mpi_exit_watch.emplace(world_.job().loop, client.mpi_pidfd.get());
    client.mpi_exit_watch->when_readable([this, local_rank] { world_.program_exited(local_rank); });
  }
  reply(local_rank, "cmd=response_to_init rc=0 pmi_version=1 pmi_subversion=1");
}

void PmiServer::forget_mpi_process(std::size_t local_rank) {
  clients_[local_rank].mpi_pid = 0;
  clients_[local_rank].mpi_exit_watch.reset();
  clients_[local_rank].mpi_pidfd.reset();
}

void PmiServer::put(std::size_t local_rank, std::string_view line) {
  const std::string_view key = pmi_field(line, "key").value_or("");
  const std::string_view value = pmi_field(line, "value").value_or("");
  if (key.empty() || key.size() > max_pmi_key_bytes || value.size() > max_pmi_value_bytes) {
    reply(local_rank, "cmd=put_result rc=-1 msg=bad_length_of_key_or_value");
  } else if (new_puts_.size() > max_fence_bytes || !store(key, value)) {
    reply(local_rank, "cmd=put_result rc=-1 msg=the_table_is_full");
  } else {
    new_puts_ += fmt::format("{} {}\n", key, value);
    reply(local_rank, "cmd=put_result rc=0 msg=success");
  }
}

void PmiServer::get(std::size_t local_rank, std::string_view line) {
  const auto found = table_.find(std::string{pmi_field(line, "key").value_or("")});
  reply(local_rank, found == table_.end() ? "cmd=get_result rc=-1 msg=key_not_found value=unknown"
                                          : "cmd=get_result rc=0 msg=success value=" + found->second);
}

bool PmiServer::store(std::string_view key, std::string_view value) {
  if (table_bytes_ > max_table_bytes) return false;
  const auto [entry, added] = table_.try_emplace(std::string{key});
  table_bytes_ += (added ? key.size() + bytes_per_entry : 0) + value.size() - entry->second.size();
  entry->second = value;
  return true;
}

void PmiServer::enter_barrier(std::size_t local_rank) {
  clients_[local_rank].waits = true;
  in_barrier_.push_back(local_rank);
  if (in_barrier_.size() == clients_.size()) join_other_nodes();
}

void PmiServer::wind_down(Awaited awaited) {
  if (in_barrier_.empty()) return;
  std::vector<bool> missing(clients_.size(), awaited != Awaited::nobody);
  for (const std::size_t local_rank : in_barrier_) missing[local_rank] = false;
  for (std::size_t local_rank = 0; local_rank < clients_.size(); ++local_rank) {
    if (missing[local_rank] && !world_.is_gone(local_rank)) return;
  }
  join_other_nodes();
}

void PmiServer::join_other_nodes() {
  const std::vector<std::uint32_t>& nodes = world_.layout().node_of_rank;
  world_.fence("PMI", *std::max_element(nodes.begin(), nodes.end()) + 1, std::exchange(new_puts_, {}),
               [this, local_ranks = std::exchange(in_barrier_, {})](const std::string& puts) {
                 leave_barrier(local_ranks, puts);
               });
}

void PmiServer::leave_barrier(const std::vector<std::size_t>& local_ranks, std::string_view puts) {
  for (const std::string_view line : split(puts, "\n")) {
    const std::size_t blank = line.find(' ');
    if (store(line.substr(0, blank), line.substr(blank + 1))) continue;
    world_.fail(0, fmt::format("the job has put over {} into PMI", format_size(max_table_bytes)));
    return;
  }
  for (const std::size_t local_rank : local_ranks) reply(local_rank, "cmd=barrier_out rc=0");
}

void PmiServer::ask_name(std::size_t local_rank, wire::Name::Action action, const char* answer, std::string_view line) {
  clients_[local_rank].waits = true;
  world_.ask(local_rank,
             {.action = action,
              .service = std::string{pmi_field(line, "service").value_or("")},
              .port = std::string{pmi_field(line, "port").value_or("")}},
             [this, local_rank, answer](const protocol::RankAnswer& outcome) {
               const std::string port = outcome.text().empty() ? "" : " port=" + outcome.text();
               reply(local_rank, outcome.ok() ? fmt::format("cmd={} rc=0 info=ok{}", answer, port)
                                              : fmt::format("cmd={} rc=1 msg=refused", answer));
             });
}

void PmiServer::reply(std::size_t local_rank, std::string line) {
  Client& client = clients_[local_rank];
  client.waits = false;
  if (!client.socket) return;
  line += '\n';
  const ssize_t count = ::send(client.socket.get(), line.data(), line.size(), MSG_NOSIGNAL);
  if (count < 0 ? errno == EAGAIN : static_cast<std::size_t>(count) < line.size())
    reject(local_rank, "it does not read the answers of PMI");
}

void PmiServer::reject(std::size_t local_rank, const std::string& reason) {
  world_.fail(local_rank, reason);
  close(local_rank);
}

}  // namespace mpid
