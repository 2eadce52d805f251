// A file's shared pointer: one word in a memfd of rank 0, so that it needs no lock and leaves no file behind.
//
// Processes on rank 0's node map the word when they first need it. The others, and any that cannot, send a message:
//
//   client -> rank 0   amount      served by any progress of rank 0
//   client <- rank 0   the value before the amount was added
#pragma once

#include <atomic>
#include <optional>

#include "libmpi/comm/communicator.hpp"
#include "libmpi/support/mapping.hpp"

namespace mpid::io {

class SharedPointer final : p2p::Task {
 public:
  explicit SharedPointer(comm::Communicator& communicator);  // collective; the communicator is the file's own
  ~SharedPointer() override;

  Count fetch_add(Count amount);

  // Call these two only while no other process uses the pointer. They do nothing except on rank 0.
  void set(Count value);
  void stop_serving();

 private:
  void map_word(const SharedFile& file);
  Count ask(Count amount);
  void await_question();
  void run() override;

  comm::Communicator& communicator_;
  SharedFile file_;
  SharedFile::Address address_;  // until we have tried to map it
  Mapping mapping_;
  std::atomic<Count>* word_ = nullptr;
  std::atomic<Count> unshared_word_ = 0;  // used if rank 0 has no memfd

  bool serving_ = false;
  std::optional<p2p::BackgroundWork> for_other_nodes_;
  bool answering_ = false;
  Count message_ = 0;
  p2p::Receive question_;
  p2p::Send answer_;
};

}  // namespace mpid::io
