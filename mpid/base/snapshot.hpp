// The part of the rank wire (rank_wire.hpp) by which a rank tells what it waits for.
//
//   rank <- supervisor   Survey    at any time
//   rank -> supervisor   Snapshot  of the latest survey, when the rank next finds nothing to do but sleep
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "mpid/base/rank_wire.hpp"

namespace mpid::wire {

struct Process {
  static constexpr std::uint32_t any = ~0U;
  static constexpr std::uint32_t unknown = any - 1;
  std::uint64_t world = 0;
  std::uint32_t rank = unknown;

  void fields(auto& visit) { visit(world, rank); }
  bool operator==(const Process&) const = default;
};

struct Survey {
  static constexpr Kind kind = Kind::survey;
  std::uint64_t number = 0;
  std::vector<Process> suspects;  // the Snapshot has the traffic with each
  bool all_asleep = false;        // every rank of the job sleeps in a wait
  std::uint32_t events_of_rank = Process::unknown;

  void fields(auto& visit) { visit(number, suspects, all_asleep, events_of_rank); }
};

// One side of a message, or of a synchronisation that uses no message.
struct Transfer {
  enum class Kind : std::uint8_t { receive, send, synchronous_send, meeting, lock };
  enum class Purpose : std::uint8_t { point_to_point, collective, other };
  static constexpr std::int32_t any_tag = -1;
  Kind kind{};
  Purpose purpose = Purpose::other;
  Process peer;
  std::int32_t tag = 0;  // for a collective: its sequence number on the communicator
  std::uint64_t bytes = 0;
  std::uint64_t communicator = 0;  // the same in all its members
  std::uint32_t communicator_size = 0;
  bool communicator_is_users = false;  // and not that of a window or a file
  std::string communicator_name;
  std::string collective;  // its MPI function, unless it is a part of another, such as MPI_Comm_split

  void fields(auto& visit) {
    visit(kind, purpose, peer, tag, bytes, communicator, communicator_size, communicator_is_users, communicator_name,
          collective);
  }
};

// What one thread waits for.
struct Wait {
  static constexpr std::size_t max_needs = 8;
  std::string call;
  std::vector<Transfer> needs;
  std::uint64_t needs_left_out = 0;
  bool needs_only_one = false;
  bool revocable = false;   // another thread could cancel it
  bool open_ended = false;  // something other than a rank may end it

  void fields(auto& visit) { visit(call, needs, needs_left_out, needs_only_one, revocable, open_ended); }
};

// The frames exchanged with one process, or with all (Process::any) of a world.
struct Traffic {
  Process with;
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
  bool connected = false;  // a communicator reaches into that world

  void fields(auto& visit) { visit(with, sent, received, connected); }
  bool operator==(const Traffic&) const = default;
};

struct Snapshot {
  static constexpr Kind kind = Kind::snapshot;
  std::uint64_t survey = 0;
  std::uint64_t world = 0;
  std::uint32_t world_size = 0;      // without the ranks that the job has outlived
  std::uint64_t wait_number = 0;     // as in Vitals
  bool settled = false;              // nothing is half sent, half received or yet to run
  bool has_other_threads = false;    // that may call MPI
  bool finished = false;             // it waits in MPI_Finalize, and will start nothing more
  std::vector<Wait> waits;           // first that of the thread that answers
  std::vector<CodeAddress> callers;  // of that thread, from MPI outwards
  std::vector<Transfer> unreceived;  // some of the messages that have arrived; those most like the needs come first
  std::vector<Traffic> traffic;
  std::vector<std::string> events;  // the rank's event ring, if the survey names it

  void fields(auto& visit) {
    visit(survey, world, world_size, wait_number, settled, has_other_threads, finished, waits, callers, unreceived,
          traffic, events);
  }
};

}  // namespace mpid::wire
