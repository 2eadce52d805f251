// A file's shared pointer: one word in a memfd of rank 0, so that it needs no lock and leaves no file behind.
//
// Processes on rank 0's node map the word when they first need it. The others, and any that the kernel refuses, ask:
//
//   client -> rank 0   amount      served whenever rank 0 is in any MPI call
//   client <- rank 0   the value before the amount was added
#pragma once

#include <atomic>

#include "libmpi/comm/communicator.hpp"
#include "mpid/base/fd.hpp"

namespace mpid {

class SharedPointer final : Task {
 public:
  explicit SharedPointer(Communicator& communicator);  // collective; the communicator is the file's own
  ~SharedPointer() override;

  Count fetch_add(Count amount);

  // These two are for a time when no other process uses the pointer. They do nothing except on rank 0.
  void set(Count value);
  void stop_serving();

 private:
  struct Location {
    int pid = 0;
    int descriptor = -1;
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
  };

  void create_word();
  void map_word(int descriptor);
  void try_to_map_word();
  Count ask(Count amount);
  void await_question();
  void run() override;

  Communicator& communicator_;
  Location location_;
  bool tried_to_map_ = false;
  std::atomic<Count>* word_ = nullptr;
  std::atomic<Count> unshared_word_ = 0;  // if there is no memfd
  Fd memory_;

  bool serving_ = false;
  bool answering_ = false;
  Count message_ = 0;
  Receive question_;
  Send answer_;
};

}  // namespace mpid
