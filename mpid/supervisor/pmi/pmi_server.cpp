#include "mpid/supervisor/pmi/pmi_server.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"
#include "mpid/supervisor/pmi/pmi_text.hpp"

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

Result<Fd> PmiServer::connect(std::size_t place) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) < 0) return errno_error("socket for PMI");
  Client& client = clients_[place];
  client.socket.reset(ends[0]);
  const int on = 1;
  ::setsockopt(ends[0], SOL_SOCKET, SO_PASSCRED, &on, sizeof on);
  ::fcntl(ends[0], F_SETFL, O_NONBLOCK);
  client.watch.emplace(world_.job().loop, ends[0]);
  await(place);
  return Fd{ends[1]};
}

void PmiServer::disconnect(std::size_t place) {
  for (int reads = 0; reads < max_last_reads && clients_[place].socket && read_some(place);) ++reads;
  close(place);
}

void PmiServer::await(std::size_t place) {
  clients_[place].watch->when_readable([this, place] {
    read_some(place);
    if (clients_[place].socket) await(place);
  });
}

// Returns whether anything came.
bool PmiServer::read_some(std::size_t place) {
  Client& client = clients_[place];
  std::array<char, max_pmi_line_bytes> bytes;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred))> control;
  iovec part{bytes.data(), bytes.size()};
  msghdr message{.msg_iov = &part, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  const ssize_t count = ::recvmsg(client.socket.get(), &message, MSG_CMSG_CLOEXEC);
  if (count < 0 && errno == EAGAIN) return false;
  if (count <= 0) {
    close(place);
    world_.desert(place);
    return false;
  }
  ucred sender{};
  if (const cmsghdr* header = CMSG_FIRSTHDR(&message); header != nullptr && header->cmsg_type == SCM_CREDENTIALS)
    std::memcpy(&sender, CMSG_DATA(header), sizeof sender);
  client.received.append(bytes.data(), static_cast<std::size_t>(count));
  for (std::size_t end = 0; client.socket && (end = client.received.find('\n')) != std::string::npos;) {
    const std::string line = client.received.substr(0, end);
    client.received.erase(0, end + 1);
    serve(place, sender.pid, line);
  }
  if (client.socket && client.received.size() > max_pmi_line_bytes)
    expel(place, fmt::format("it sent PMI a line of over {} bytes", max_pmi_line_bytes));
  return true;
}

void PmiServer::close(std::size_t place) {
  release_holder(place);
  clients_[place].watch.reset();
  clients_[place].socket.reset();
}

void PmiServer::serve(std::size_t place, pid_t sender, std::string_view line) {
  Client& client = clients_[place];
  const std::string_view command = pmi_field(line, "cmd").value_or("");
  if (command == "abort") {
    world_.abort(place, exit_code_in(line), [this, place] { close(place); });
  } else if (client.holder != 0 && client.holder != sender && !has_ended(client.holder_pidfd)) {
    expel(place, "it has started a second MPI program while its first still runs, which needs mpid's library");
  } else if (command == "init") {
    begin(place, sender, line);
  } else if (pmi_field(line, "mcmd") == "spawn") {
    world_.refuse(place, "MPI_Comm_spawn");
    client.received.clear();
  } else if (client.waits) {
    expel(place, "it sent PMI a request before the answer to its last");
  } else {
    serve_holder(place, command, line);
  }
}

void PmiServer::serve_holder(std::size_t place, std::string_view command, std::string_view line) {
  using Action = wire::Name::Action;
  const LocalWorld& layout = world_.layout();
  if (command == "get") {
    get(place, line);
  } else if (command == "put") {
    put(place, line);
  } else if (command == "barrier_in") {
    enter_barrier(place);
  } else if (command == "get_maxes") {
    reply(place, fmt::format("cmd=maxes rc=0 kvsname_max=256 keylen_max={} vallen_max={}", max_pmi_key_bytes,
                             max_pmi_value_bytes));
  } else if (command == "get_appnum") {
    reply(place, fmt::format("cmd=appnum rc=0 appnum={}", layout.program_of(layout.ranks[place])));
  } else if (command == "get_universe_size") {
    reply(place, fmt::format("cmd=universe_size rc=0 size={}", world_.universe_size()));
  } else if (command == "get_my_kvsname") {
    reply(place, "cmd=my_kvsname rc=0 kvsname=" + world_.name());
  } else if (command == "publish_name") {
    ask_name(place, Action::publish, "publish_result", line);
  } else if (command == "lookup_name") {
    ask_name(place, Action::look_up, "lookup_result", line);
  } else if (command == "unpublish_name") {
    ask_name(place, Action::unpublish, "unpublish_result", line);
  } else if (command == "finalize") {
    world_.finalize(place);
    clients_[place].finalized = true;
    release_holder(place);
    reply(place, "cmd=finalize_ack rc=0");
  } else {
    expel(place, fmt::format("it sent PMI the request {}, which mpid does not know", in_quotes(line)));
  }
}

void PmiServer::begin(std::size_t place, pid_t sender, std::string_view line) {
  if (const std::string_view version = pmi_field(line, "pmi_version").value_or(""); version != "1") {
    expel(place, fmt::format("its MPI library asks for version {} of PMI, and mpid serves 1", in_quotes(version)));
    return;
  }
  Client& client = clients_[place];
  if (client.holder != sender) {
    release_holder(place);
    world_.begin(place, protocol::RankId::PMI);
    client.holder = sender;
    client.holder_pidfd.reset(static_cast<int>(::syscall(SYS_pidfd_open, sender, 0)));
  }
  if (client.holder_pidfd && !client.holder_watch) {
    ::fcntl(client.holder_pidfd.get(), F_SETFL, O_NONBLOCK);
    client.holder_watch.emplace(world_.job().loop, client.holder_pidfd.get());
    client.holder_watch->when_readable([this, place] { world_.desert(place); });
  }
  reply(place, "cmd=response_to_init rc=0 pmi_version=1 pmi_subversion=1");
}

void PmiServer::release_holder(std::size_t place) {
  clients_[place].holder = 0;
  clients_[place].holder_watch.reset();
  clients_[place].holder_pidfd.reset();
}

void PmiServer::put(std::size_t place, std::string_view line) {
  const std::string_view key = pmi_field(line, "key").value_or("");
  const std::string_view value = pmi_field(line, "value").value_or("");
  if (key.empty() || key.size() > max_pmi_key_bytes || value.size() > max_pmi_value_bytes) {
    reply(place, "cmd=put_result rc=-1 msg=bad_length_of_key_or_value");
  } else if (new_puts_.size() > max_fence_bytes || !store(key, value)) {
    reply(place, "cmd=put_result rc=-1 msg=the_table_is_full");
  } else {
    new_puts_ += fmt::format("{} {}\n", key, value);
    reply(place, "cmd=put_result rc=0 msg=success");
  }
}

void PmiServer::get(std::size_t place, std::string_view line) {
  const auto found = table_.find(std::string{pmi_field(line, "key").value_or("")});
  reply(place, found == table_.end() ? "cmd=get_result rc=-1 msg=key_not_found value=unknown"
                                     : "cmd=get_result rc=0 msg=success value=" + found->second);
}

bool PmiServer::store(std::string_view key, std::string_view value) {
  if (table_bytes_ > max_table_bytes) return false;
  const auto [entry, added] = table_.try_emplace(std::string{key});
  table_bytes_ += (added ? key.size() + bytes_per_entry : 0) + value.size() - entry->second.size();
  entry->second = value;
  return true;
}

void PmiServer::enter_barrier(std::size_t place) {
  clients_[place].waits = true;
  in_barrier_.push_back(place);
  if (in_barrier_.size() == clients_.size()) join_other_nodes();
}

void PmiServer::wind_down(Awaited awaited) {
  if (in_barrier_.empty()) return;
  std::vector<bool> missing(clients_.size(), awaited != Awaited::nobody);
  for (const std::size_t place : in_barrier_) missing[place] = false;
  for (std::size_t place = 0; place < clients_.size(); ++place) {
    if (missing[place] && !world_.is_gone(place)) return;
  }
  join_other_nodes();
}

void PmiServer::join_other_nodes() {
  const std::vector<std::uint32_t>& nodes = world_.layout().node_of_rank;
  world_.fence(
      "PMI", *std::max_element(nodes.begin(), nodes.end()) + 1, std::exchange(new_puts_, {}),
      [this, places = std::exchange(in_barrier_, {})](const std::string& puts) { leave_barrier(places, puts); });
}

void PmiServer::leave_barrier(const std::vector<std::size_t>& places, std::string_view puts) {
  for (const std::string_view line : split(puts, "\n")) {
    const std::size_t blank = line.find(' ');
    if (store(line.substr(0, blank), line.substr(blank + 1))) continue;
    world_.fail(0, fmt::format("the job has put over {} into PMI", format_size(max_table_bytes)));
    return;
  }
  for (const std::size_t place : places) reply(place, "cmd=barrier_out rc=0");
}

void PmiServer::ask_name(std::size_t place, wire::Name::Action action, const char* answer, std::string_view line) {
  clients_[place].waits = true;
  world_.ask(place,
             {.action = action,
              .service = std::string{pmi_field(line, "service").value_or("")},
              .port = std::string{pmi_field(line, "port").value_or("")}},
             [this, place, answer](const protocol::RankAnswer& outcome) {
               const std::string port = outcome.text().empty() ? "" : " port=" + outcome.text();
               reply(place, outcome.ok() ? fmt::format("cmd={} rc=0 info=ok{}", answer, port)
                                         : fmt::format("cmd={} rc=1 msg=refused", answer));
             });
}

void PmiServer::reply(std::size_t place, std::string line) {
  Client& client = clients_[place];
  client.waits = false;
  if (!client.socket) return;
  line += '\n';
  const ssize_t count = ::send(client.socket.get(), line.data(), line.size(), MSG_NOSIGNAL);
  if (count < 0 ? errno == EAGAIN : static_cast<std::size_t>(count) < line.size())
    expel(place, "it does not read the answers of PMI");
}

void PmiServer::expel(std::size_t place, const std::string& reason) {
  world_.fail(place, reason);
  close(place);
}

}  // namespace mpid
