// The server's side of PMI-1, which MPICH and its descendants speak. Each rank inherits a socket, named by PMI_FD.
//
//   rank -> supervisor   init                        begins a round; we answer with version 1.1
//   rank -> supervisor   get_maxes, get_appnum, get_universe_size, get_my_kvsname
//   rank -> supervisor   put, get                    one table for the job; an unknown key fails at once
//   rank -> supervisor   barrier_in                  answered once all ranks have sent it; it spreads their puts
//   rank -> supervisor   publish_name, lookup_name, unpublish_name
//   rank -> supervisor   finalize                    ends the round
//   rank -> supervisor   abort                       no answer; the socket is closed once the job is being stopped
//
// A request or answer is one line of KEY=VALUE words, written in one call. Any other request ends the job.
#pragma once

#include <sys/types.h>

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "mpid/base/fd.hpp"
#include "mpid/supervisor/node/pmi/linked_world.hpp"

namespace mpid {

class PmiServer {
 public:
  static constexpr std::size_t max_table_bytes = std::size_t{256} << 20;

  explicit PmiServer(LinkedWorld& world);

  Result<Fd> connect(std::size_t local_rank);  // the rank's end of its socket
  bool has_finalized(std::size_t local_rank) const { return clients_[local_rank].finalized; }
  void disconnect(std::size_t local_rank);  // the rank has ended; its last requests are still served
  void wind_down(Awaited awaited);          // as in WorldService

 private:
  struct Client {
    Fd socket;
    std::optional<Watch> watch;
    std::string received;
    pid_t mpi_pid = 0;  // the process that sent init; its parents and children share the socket
    Fd mpi_pidfd;
    std::optional<Watch> mpi_exit_watch;
    bool waits = false;  // for an answer
    bool finalized = false;
  };

  void await(std::size_t local_rank);
  bool read_some(std::size_t local_rank);
  void close(std::size_t local_rank);
  void serve(std::size_t local_rank, pid_t sender, std::string_view line);
  void serve_request(std::size_t local_rank, std::string_view command, std::string_view line);
  void begin(std::size_t local_rank, pid_t sender, std::string_view line);
  void forget_mpi_process(std::size_t local_rank);
  void put(std::size_t local_rank, std::string_view line);
  void get(std::size_t local_rank, std::string_view line);
  bool store(std::string_view key, std::string_view value);
  void enter_barrier(std::size_t local_rank);
  void join_other_nodes();
  void leave_barrier(const std::vector<std::size_t>& local_ranks, std::string_view puts);
  void ask_name(std::size_t local_rank, wire::Name::Action action, const char* answer, std::string_view line);
  void reply(std::size_t local_rank, std::string line);
  void reject(std::size_t local_rank, const std::string& reason);

  LinkedWorld& world_;
  std::deque<Client> clients_;  // by local rank
  std::unordered_map<std::string, std::string> table_;
  std::size_t table_bytes_ = 0;
  std::string new_puts_;                 // since the last barrier: a line of KEY VALUE for each
  std::vector<std::size_t> in_barrier_;  // local ranks
};

}  // namespace mpid
