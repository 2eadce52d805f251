// The rank wire: what libmpi and its supervisor say to each other.
//
// The supervisor listens on an abstract unix stream socket, named by MPID_SUPERVISOR, and serves only its own uid.
//
//   rank -> supervisor   Hello             in MPI_Init; it waits for no other rank
//   rank <- supervisor   Welcome           with the world's shared memory on this node (board.hpp) as SCM_RIGHTS
//                                          If the job is watched, a file for the Recording (recording.hpp) follows it
//                        or RunAlone       a living process holds this rank already, so the caller is its child
//                        or Answer         a refusal, with the reason
//   rank -> supervisor   Endpoint          once, straight after Welcome, if the world needs a network
//   rank -> supervisor   FindEndpoint      at any time; answered by Endpoint once that rank has sent its own
//   rank -> supervisor   Finalize          answered by Released once every living rank of the world has sent it;
//                                          a session may go on to use the other messages
//   rank -> supervisor   Abort, LinkFailed no answer; the rank waits to be killed, or for the supervisor to hang up
//   rank -> supervisor   Warning           no answer
//   rank -> supervisor   Spawn, Name       answered by Answer; a rank has one such question open at a time
//   rank <- supervisor   Survey            answered by Snapshot; see snapshot.hpp
//   rank <- supervisor   Loss              these three in the one order that the lead has given them
//   rank <> supervisor   Interruption      goes to every rank of the job
//   rank <- supervisor   Decision          answers a Proposal
//   rank -> supervisor   Crash             alone on a new connection, which the supervisor closes once it has the stack
//
// After writing anything but the answer to Hello, the supervisor calls announce_mail() on the rank's doorbell.
// A rank that loses the connection exits. A frame is its size (4 bytes, of what follows), a kind (1 byte) and the
// message's fields. Fields are only added, at the end: a reader ignores those it does not know, and leaves those
// that are missing at their defaults. A frame of an unknown kind is ignored.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "mpid/base/job_settings.hpp"

namespace mpid::wire {

inline constexpr std::uint32_t version = 1;
inline constexpr std::uint32_t max_frame_bytes = 16 << 20;

inline constexpr const char* supervisor_variable = "MPID_SUPERVISOR";  // the socket's name, without the leading NUL
inline constexpr const char* world_variable = "MPID_WORLD";            // in decimal
inline constexpr const char* rank_variable = "MPID_RANK";
// A process without a supervisor spawns through `mpictl submit`, and names its port here. The lead moves the value
// from the job's environment into Welcome::parent_port.
inline constexpr const char* parent_port_variable = "MPID_PARENT_PORT";
inline constexpr const char* initial_handler_variable = "MPID_INITIAL_ERRHANDLER";  // a name of the standard's

enum class Kind : std::uint8_t {
  hello = 1,
  welcome,
  run_alone,
  answer,
  endpoint,
  find_endpoint,
  finalize,
  released,
  abort,
  link_failed,
  spawn,
  name,
  warning,
  survey,
  snapshot,
  loss,
  interruption,
  proposal,
  decision,
  crash,
};

struct Hello {
  static constexpr Kind kind = Kind::hello;
  std::uint32_t version = 0;
  std::uint64_t world = 0;
  std::uint32_t rank = 0;

  void fields(auto& visit) { visit(version, world, rank); }
};

// The job's --check, --profile and --trace.
struct Watching {
  bool check = false;
  bool profile = false;
  bool trace = false;

  bool any() const { return check || profile || trace; }
  void fields(auto& visit) { visit(check, profile, trace); }
};

struct Welcome {
  static constexpr Kind kind = Kind::welcome;
  std::uint32_t version = 0;
  std::uint64_t world = 0;  // random, so that it also differs between jobs
  std::uint32_t rank = 0;
  std::uint32_t app_number = 0;     // which of the programs separated by `:`
  std::uint32_t universe_size = 0;  // how many ranks its nodes have room for, and at least the world's size
  // By rank; nodes count from 0. A rank's index on the board is its position among the ranks of its node.
  std::vector<std::uint32_t> node_of_rank;
  std::string node_name;
  std::string job;
  std::uint32_t supervisor_pid = 0;
  bool crowded = false;               // the node's ranks, of all jobs that we know of, outnumber the cores they may use
  std::string address;                // numeric; where ranks listen. Loopback if this node has no mesh
  PortRange ports;                    // where ranks listen; 0 to 0 for any
  std::uint64_t link_timeout_ms = 0;  // how long a rank tries to reach another
  std::vector<TransportKind> transports;
  std::uint64_t eager_limit_bytes = 0;
  std::string parent_port;                // empty unless the world was spawned
  std::vector<std::string> job_settings;  // for tools: the value of each job setting, in the order of the table
  VerbsSettings verbs;
  Progress progress{};
  OnFailure on_failure{};
  Watching watching;
  std::uint64_t recording_offset = 0;  // in its file
  std::string ofi_provider;

  void fields(auto& visit) {
    visit(version, world, rank, app_number, universe_size, node_of_rank, node_name, job, supervisor_pid, crowded,
          address, ports.first, ports.last, link_timeout_ms, transports, eager_limit_bytes, parent_port, job_settings,
          verbs.devices, verbs.gid_index, verbs.mtu_bytes, progress, on_failure, watching, recording_offset, verbs.pkey,
          verbs.service_level, verbs.traffic_class, ofi_provider);
  }
};

struct RunAlone {
  static constexpr Kind kind = Kind::run_alone;
  void fields(auto& /*visit*/) {}
};

struct Answer {
  static constexpr Kind kind = Kind::answer;
  bool ok = false;
  std::string text;         // the value asked for, or the reason for a refusal
  std::uint64_t world = 0;  // that a Spawn has started

  void fields(auto& visit) { visit(ok, text, world); }
};

// How to reach a rank of the same world. Only libmpi reads the content.
struct Endpoint {
  static constexpr Kind kind = Kind::endpoint;
  static constexpr std::size_t max_content_bytes = 256;
  std::uint32_t rank = 0;
  std::string content;

  void fields(auto& visit) { visit(rank, content); }
};

struct FindEndpoint {
  static constexpr Kind kind = Kind::find_endpoint;
  std::uint32_t rank = 0;

  void fields(auto& visit) { visit(rank); }
};

struct Finalize {
  static constexpr Kind kind = Kind::finalize;
  void fields(auto& /*visit*/) {}
};

struct Released {
  static constexpr Kind kind = Kind::released;
  void fields(auto& /*visit*/) {}
};

struct CodeAddress {
  std::string file;
  std::uint64_t address = 0;  // as the file's own headers count
  std::string name;           // instead of those, for a line of a script

  void fields(auto& visit) { visit(file, address, name); }
};

// A call that a report points to.
struct Mention {
  std::string text;                  // for a line of its own; empty for the call that the reason is about
  std::vector<CodeAddress> callers;  // from MPI outwards

  void fields(auto& visit) { visit(text, callers); }
};

struct Abort {
  static constexpr Kind kind = Kind::abort;
  std::int32_t code = 0;
  std::string reason;     // empty for MPI_Abort; else a fatal error, such as "MPI_Send: invalid rank: ..."
  bool is_alone = false;  // the job outlives it
  std::vector<Mention> mentions;
  bool is_finding = false;  // of --check

  void fields(auto& visit) { visit(code, reason, is_alone, mentions, is_finding); }
};

struct Crash {
  static constexpr Kind kind = Kind::crash;
  std::uint64_t world = 0;  // as in Hello
  std::uint32_t rank = 0;
  std::uint32_t thread = 0;  // last, so that a signal handler can fill it in

  void fields(auto& visit) { visit(world, rank, thread); }
};

// A rank cannot reach a peer. If the peer has died, the lead reports that death as the cause instead.
struct LinkFailed {
  static constexpr Kind kind = Kind::link_failed;
  std::uint64_t peer_world = 0;  // may belong to another job
  std::uint32_t peer_rank = 0;
  std::string reason;    // with address and port
  bool goes_on = false;  // the rank does not wait to be killed

  void fields(auto& visit) { visit(peer_world, peer_rank, reason, goes_on); }
};

// A reason why the job runs slower than it could. Many ranks may send the same, so the user sees only the job's first.
struct Warning {
  static constexpr Kind kind = Kind::warning;
  std::string text;  // printed after the name of the rank and its node

  void fields(auto& visit) { visit(text); }
};

struct SpawnProgram {
  std::vector<std::string> command;
  std::uint32_t ranks = 0;
  std::string directory;  // absolute
  std::string hosts;      // a list; empty for any of the job's
  std::string hostfile;   // absolute
  std::string hostfile_text;
  std::vector<std::uint32_t> counts;  // that will do in place of `ranks`, ascending

  void fields(auto& visit) { visit(command, ranks, directory, hosts, hostfile, hostfile_text, counts); }
};

// Adds a world to the job. The answer comes once all its programs have been executed, or one could not be. It
// has the number of each program's ranks, separated by blanks.
struct Spawn {
  static constexpr Kind kind = Kind::spawn;
  std::vector<SpawnProgram> programs;
  std::string parent_port;

  void fields(auto& visit) { visit(programs, parent_port); }
};

// The job's table of published names, which the lead keeps.
struct Name {
  static constexpr Kind kind = Kind::name;
  enum class Action : std::uint8_t { publish, look_up, unpublish };
  Action action{};
  std::string service;
  std::string port;

  void fields(auto& visit) { visit(action, service, port); }
};

// Ranks have died, in a job that goes on.
struct Loss {
  static constexpr Kind kind = Kind::loss;
  std::uint32_t number = 0;  // counts the job's losses from 1
  std::uint64_t world = 0;
  std::vector<std::uint32_t> ranks;

  void fields(auto& visit) { visit(number, world, ranks); }
};

// A communicator is revoked, or a rank has given up its collectives.
struct Interruption {
  static constexpr Kind kind = Kind::interruption;
  std::uint64_t context = 0;
  std::vector<std::uint32_t> first_broken;  // by the form of the collective; empty if it is revoked

  void fields(auto& visit) { visit(context, first_broken); }
};

// A rank's part in an agreement that a loss has kept the ranks from reaching among themselves.
struct Proposal {
  static constexpr Kind kind = Kind::proposal;
  struct Run {
    std::uint64_t world = 0;
    std::uint32_t first = 0;
    std::uint32_t count = 0;

    void fields(auto& visit) { visit(world, first, count); }
  };
  std::uint64_t id = 0;  // of the agreement
  std::vector<Run> members;
  std::uint64_t bits = 0;
  bool has_all_bits = false;       // those of all members are in it, and some member may have returned them
  std::uint32_t acknowledged = 0;  // of the communicator's failed members

  void fields(auto& visit) { visit(id, members, bits, has_all_bits, acknowledged); }
};

struct Decision {
  static constexpr Kind kind = Kind::decision;
  std::uint64_t id = 0;
  std::uint64_t bits = 0;
  std::uint32_t last_loss = 0;     // the members that it and earlier ones name have failed
  std::uint32_t acknowledged = 0;  // by all who took part

  void fields(auto& visit) { visit(id, bits, last_loss, acknowledged); }
};

}  // namespace mpid::wire
