#include "libmpi/check/collectives.hpp"

#include "libmpi/coll/collectives.hpp"
#include "libmpi/p2p/losses.hpp"

namespace mpid::check {
namespace {

using watch::Call;
using watch::Operation;
using watch::Part;

// What all ranks must agree on. The roots and blocks of an inter-communicator's groups differ.
Label describe_collective(const Call& call) {
  const Operation& operation = call.operation;
  const comm::Communicator& communicator = *operation.communicator;
  const std::string_view function = call.function;
  Label label{.kind = Label::Kind::collective,
              .function = std::string{function.substr(0, function.size() - (function.ends_with("_c") ? 2 : 0))},
              .op = operation.op.value_or(op::OpId::user),
              .has_op = operation.op.has_value()};
  std::string details;
  for (const Part& part : operation.parts) {
    if (part.peer != watch::everyone || communicator.is_inter()) continue;
    const Signature signature = signature_of(part);
    if (!std::exchange(label.has_signature, true)) {
      label.signature = signature;
      details = describe_data(part);
    } else if (!signature.agrees_with(label.signature)) {
      report("a collective's sent and received blocks have different types or sizes",
             {mention(call.site, details + " sent, and" + describe_data(part).substr(3) + " received from each rank")});
    }
  }
  if (operation.op)
    details += fmt::format(" with {}", label.op == op::OpId::user ? "the program's operation" : op::name_of(label.op));
  if (operation.root && !communicator.is_inter()) {
    label.root = *operation.root;
    details += fmt::format(", root {},", label.root);
  }
  label.call = mention(call.site, details + describe(communicator));
  if (label.call.text.ends_with(',')) label.call.text.pop_back();
  return label;
}

}  // namespace

void compare_collective(const Call& call, Pairs& pairs, Labels& labels) {
  const Operation& operation = call.operation;
  if (operation.kind != Operation::Kind::collective || operation.communicator->spans_worlds()) return;
  if (p2p::outlives_losses()) return;  // our barriers could fail where the program's call would not
  comm::Communicator& communicator = *operation.communicator;
  std::vector<std::shared_ptr<Expectation>> expected;
  const auto address = [&](Label label, int source) {
    label.context = communicator.context(comm::Purpose::collective);
    label.number = operation.number;
    label.source = source;
    return label;
  };
  const int rank = communicator.rank();
  const int size = communicator.size();
  const Label whole = describe_collective(call);
  labels.send(communicator.group().process((rank + 1) % size), address(whole, rank));
  pairs.expect(
      expected.emplace_back(std::make_shared<Expectation>(Expectation{address(whole, (rank + size - 1) % size)})));

  for (const Part& part : operation.parts) {
    if (part.peer < 0) continue;
    const Label block{.kind = Label::Kind::block,
                      .tag = part.tag,
                      .call = mention(call.site, describe(operation, part)),
                      .signature = signature_of(part)};
    if (!part.is_received()) labels.send(communicator.peer(part.peer), address(block, rank));
    if (part.is_received())
      pairs.expect(expected.emplace_back(std::make_shared<Expectation>(Expectation{address(block, part.peer), part})));
  }
  if (call.form != coll::Form::blocking) return;

  // After the first barrier all labels are on their way.
  coll::barrier(communicator);
  p2p::wait_until([&] {
    while (!expected.empty() && expected.back()->theirs) expected.pop_back();
    return expected.empty() || comm::has_trouble;
  });
  coll::barrier(communicator);
}

}  // namespace mpid::check
