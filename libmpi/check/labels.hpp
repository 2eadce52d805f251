// Labels: how a rank tells another what it is about to do.
//
// Each is a message of the library's own, sent before the operation that it describes. All labels of a pair arrive in
// their order, and are taken in the background. They go only to ranks of the same world: another may not be checked.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "libmpi/check/finding.hpp"
#include "libmpi/check/signature.hpp"

namespace mpid::check {

// Offsets, from the first to the one past the last.
struct Range {
  Count first = 0;
  Count end = 0;

  void fields(auto& visit) { visit(first, end); }
  auto operator<=>(const Range&) const = default;
};

struct Label {
  enum class Kind : std::uint8_t {
    message,
    partitioned,
    collective,  // to the next rank of the communicator
    block,       // what a collective with counts for each rank sends to one
    access,      // to the target of a window
    distrust,    // a message that has a label may not come, so those of this sender no longer pair up
    flush,
  };

  Kind kind{};
  p2p::Context context = 0;
  int source = 0;  // in the communicator
  int tag = 0;
  std::uint64_t number = 0;  // of a collective, or of a window's epoch
  wire::Mention call;
  Signature signature;

  std::string function;  // these five for a collective
  int root = 0;
  op::OpId op{};
  bool has_op = false;
  bool has_signature = false;

  watch::Target::Effect effect{};
  std::vector<Range> ranges;

  void fields(auto& visit) {
    visit(kind, context, source, tag, number, call, signature, function, root, op, has_op, has_signature, effect,
          ranges);
  }
};

class Labels final : p2p::Task {
 public:
  explicit Labels(std::function<void(Label)> on_label);

  void send(transport::ProcessIndex to, Label label);
  void take_arrived() { run(); }

  void await_sent();  // after this, every label is ahead of whatever we send next
  void flush();       // after this, every label has been taken

 private:
  void run() override;
  void post(transport::ProcessIndex to, Label label, p2p::SendMode mode);

  std::function<void(Label)> on_label_;
  std::unique_ptr<char[]> room_;
  p2p::Receive receive_;
  std::size_t unsent_ = 0;
  std::set<transport::ProcessIndex> receivers_;
};

}  // namespace mpid::check
