#include "libmpi/check/pairs.hpp"

#include "libmpi/p2p/processes.hpp"

namespace mpid::check {
namespace {

const char* difference_of_data(const Signature& one, const Signature& other) {
  return one.bytes != other.bytes ? "amounts of data" : "types";
}

// Empty if they agree.
std::string compare_collectives(const Label& one, const Label& other) {
  if (one.function != other.function) return "the ranks call collectives in different orders";
  if (one.root != other.root) return "the ranks of a collective give different roots";
  if (one.has_op && other.has_op && one.op != other.op) return "the ranks of a collective give different operations";
  if (!one.has_signature || !other.has_signature || one.signature.agrees_with(other.signature)) return {};
  return fmt::format("the ranks of a collective give different {}", difference_of_data(one.signature, other.signature));
}

std::string compare_message(const Label& sent, const watch::Part& received, bool tolerates_truncation) {
  if (std::cmp_greater(sent.signature.bytes, received.bytes()))
    return tolerates_truncation ? "" : "a message is longer than the buffer of its receive";
  return starts_with(received, sent.signature) ? "" : "a send and its receive have different types";
}

std::string compare_block(const Label& sent, const watch::Part& received) {
  const Signature own = signature_of(received);
  if (own.agrees_with(sent.signature)) return {};
  return fmt::format("the sender and the receiver of {} give different {}",
                     sent.kind == Label::Kind::block ? "a collective's block" : "a partitioned message",
                     difference_of_data(own, sent.signature));
}

}  // namespace

void Expectation::compare() const {
  if (!theirs) return;
  std::string mistake;
  if (own.kind == Label::Kind::collective) {
    mistake = compare_collectives(*theirs, own);
  } else if (part) {
    mistake = own.kind == Label::Kind::message ? compare_message(*theirs, *part, tolerates_truncation)
                                               : compare_block(*theirs, *part);
  }
  if (!mistake.empty()) report(mistake, {theirs->call, own.call});
}

std::map<Pairs::Key, Pairs::Queue>::iterator Pairs::queue_of(const Label& label) {
  return queues_.try_emplace({label.context, label.kind, label.source, label.tag, label.number}).first;
}

void Pairs::take(Label label) {
  if (label.kind == Label::Kind::distrust) return distrust(label.context, label.source);
  if (is_distrusted(label)) return;
  const auto entry = queue_of(label);
  entry->second.labels.push_back(std::move(label));
  pair_first(entry);
}

void Pairs::expect(const std::shared_ptr<Expectation>& expectation) {
  if (is_distrusted(expectation->own)) return;
  const auto entry = queue_of(expectation->own);
  entry->second.expectations.push_back(expectation);
  pair_first(entry);
}

void Pairs::pair_first(std::map<Key, Queue>::iterator entry) {
  auto& [labels, expectations] = entry->second;
  if (labels.empty() || expectations.empty()) return;
  expectations.front()->theirs = std::move(labels.front());
  expectations.front()->compare();
  labels.pop_front();
  expectations.pop_front();
  if (labels.empty() && expectations.empty()) queues_.erase(entry);
}

void Pairs::distrust(p2p::Context context, int source) {
  if (!distrusted_.emplace(context, source).second) return;
  std::erase_if(queues_, [this](const auto& entry) {
    const auto& [its_context, kind, its_source, tag, number] = entry.first;
    return is_distrusted({.kind = kind, .context = its_context, .source = its_source});
  });
}

bool Pairs::is_distrusted(const Label& label) const {
  return (label.kind == Label::Kind::message || label.kind == Label::Kind::partitioned) &&
         (distrusted_.contains({label.context, label.source}) ||
          distrusted_.contains({label.context, p2p::any_source}));
}

void Pairs::require_none_left() const {
  for (const auto& [key, queue] : queues_) {
    if (queue.labels.empty()) continue;
    const Label& label = queue.labels.front();
    if (label.kind == Label::Kind::message)
      report(fmt::format("a message is never received: rank {} has called MPI_Finalize", p2p::own_process()),
             {label.call});
    if (label.kind == Label::Kind::collective)
      report(fmt::format("rank {} has called MPI_Finalize without its part in a collective", p2p::own_process()),
             {label.call});
  }
}

}  // namespace mpid::check
