// The steps that one process takes in one collective.
//
// An algorithm is plain code that calls send(), receive() and so on, and never looks at the data. In a blocking
// collective each step is executed at once. In the other forms the steps are recorded, and progress executes them after
// each start.
//
// Transfers run concurrently until the next await(). A copy or combine step is complete before the next step begins.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "libmpi/coll/scratch.hpp"
#include "libmpi/coll/tags.hpp"
#include "libmpi/coll/team.hpp"
#include "libmpi/op/op.hpp"
#include "libmpi/p2p/transfer.hpp"
#include "libmpi/support/handles.hpp"

namespace mpid::coll {

// An operation, and the type of the items that it combines.
struct Reduction {
  Reduction() = default;
  Reduction(const op::Op& op, const datatype::Datatype& type)
      : op(&op), type(&type), kernel(type.predefined() != nullptr && type.dense() ? op.kernel(type) : nullptr) {}

  const op::Op* op = nullptr;
  const datatype::Datatype* type = nullptr;
  op::Kernel kernel = nullptr;  // null unless the items are contiguous and of a predefined type
  memory::Gpu* gpu = nullptr;   // if the items lie on one. The kernel is then of no use here
};

// out = left op right, where `out` may be one of the two.
struct Operands {
  const std::byte* left = nullptr;
  const std::byte* right = nullptr;
  std::byte* out = nullptr;
  Count count = 0;
};

class Schedule {
 public:
  struct Recycle {
    void operator()(Schedule* schedule) const;
  };
  struct Step {
    enum class Kind : std::uint8_t { send, receive, await, copy, combine };
    Kind kind{};
    Partner partner;
    Buffer from;
    Buffer to;
    Operands operands;
  };
  using Pointer = std::unique_ptr<Schedule, Recycle>;

  // Finished schedules are pooled with their transfers, so this seldom allocates.
  static Pointer make(comm::Communicator& communicator, Form form);

  comm::Communicator& communicator() const { return *communicator_; }
  Placement& placement() const { return *placement_; }
  Form form() const { return form_; }
  Scratch& scratch() { return scratch_; }

  // Keeps a datatype or operation alive, since the user may free it while the collective runs.
  void keep(const Object& object) {
    if (!is_predefined(object)) kept_.emplace_back(object);
  }

  // Some members of `team`, which `member_at` names. It lasts as long as the collective.
  Team part_of(const Team& team, int size, int self, FunctionRef<int(int)> member_at);

  // Gives the collective its sequence number on the communicator. Call it before the first step.
  void open(Collective collective) {
    tag_ = CollectiveTag::of(form_, placement_->next_number(form_), collective);
    if (comm::has_trouble && form_ == Form::blocking) [[unlikely]]
      fail_for(verdict());
  }
  int tag() const { return tag_; }
  // From now on a message that is shorter than its buffer is an error too.
  void demand_full_messages() { full_messages_ = true; }
  void set_reduction(const Reduction& reduction) {
    reduction_.op = reduction.op;  // one by one, since they have just been stored like that
    reduction_.type = reduction.type;
    reduction_.kernel = reduction.kernel;
    reduction_.gpu = reduction.gpu;
  }
  const Reduction& reduction() const { return reduction_; }

  void send(Partner to, const Buffer& data);
  void receive(Partner from, const Buffer& into);
  void await();
  void copy(const Buffer& from, const Buffer& to);
  void combine(const Operands& operands);
  void copy_at_end(const Buffer& from, const Buffer& to) { last_copy_ = {from, to}; }
  void close() {  // after the algorithm's last step
    await();
    if (last_copy_) [[unlikely]]
      copy(last_copy_->first, last_copy_->second);
  }

  // These execute recorded steps. advance() returns whether the last is done; if not, `watcher` is scheduled when a
  // transfer completes.
  void rewind(p2p::Task& watcher);
  bool advance();
  const std::vector<Step>& steps() const { return steps_; }
  bool calls_program() const;  // for a user's operation
  void explain(p2p::Needs& needs) const;

  void check_size(int source, std::uint64_t sent_bytes, std::uint64_t expected_bytes) {
    if (sent_bytes == expected_bytes) return;
    const ErrorCode error = sent_bytes > expected_bytes ? ErrorCode::truncate : ErrorCode::success;
    check_size({.source = source, .bytes = sent_bytes, .error = error}, expected_bytes);
  }
  // Whether a loss or revocation has interrupted it (comm/failures.hpp).
  ErrorCode verdict() const;
  void fail_for(ErrorCode interruption);  // between the rounds of a blocking collective. Success does nothing

  // That, or else the first mismatch of sizes or error of a GPU. The collective goes on after those, so that no other
  // process is left waiting.
  const std::optional<MpiError>& error() const { return error_; }

 private:
  struct SizedReceive : p2p::Receive {
    std::uint64_t expected_bytes = 0;
  };

  // The transfers since the last await(). Those before `finished` are known to be done; those from `used` on are spare.
  template <class Transfer>
  struct Round {
    std::vector<std::unique_ptr<Transfer>> transfers;
    std::size_t used = 0;
    std::size_t finished = 0;

    Transfer& add(p2p::Task* watcher);
    bool done();
  };

  p2p::Envelope envelope(int rank, bool remote) const;
  void start_send(Partner to, const Buffer& data);
  void start_receive(Partner from, const Buffer& into);
  void copy_now(const Buffer& from, const Buffer& to);
  void combine_now(const Operands& operands);
  void attempt(FunctionRef<void()> work);
  bool round_done() { return receives_.done() && sends_.done(); }
  void end_round();
  [[gnu::cold]] void give_up(ErrorCode interruption);
  void check_size(const p2p::Status& status, std::uint64_t expected_bytes);

  comm::Communicator* communicator_ = nullptr;
  Placement* placement_ = nullptr;
  Form form_{};
  bool full_messages_ = false;
  bool has_given_up_ = false;
  int tag_ = 0;
  Reduction reduction_;
  std::optional<std::pair<Buffer, Buffer>> last_copy_;

  // A blocking collective defers its latest receive until await(), where it can take the engine's blocking fast path.
  bool has_deferred_receive_ = false;
  Partner deferred_from_;
  Buffer deferred_into_;

  Round<p2p::Send> sends_;
  Round<SizedReceive> receives_;
  p2p::Task* watcher_ = nullptr;
  std::vector<Step> steps_;
  std::size_t next_step_ = 0;
  std::vector<Ref<const Object>> kept_;
  std::optional<MpiError> error_;
  Scratch scratch_;
};

}  // namespace mpid::coll
