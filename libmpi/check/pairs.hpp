// Pairs each label that arrives with this rank's side of the same operation, whichever comes first, and compares them.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <tuple>

#include "libmpi/check/labels.hpp"

namespace mpid::check {

struct Expectation {
  void compare() const;  // if both sides are known

  Label own;                          // with the kind, context, source, tag and number of the label that it awaits
  std::optional<watch::Part> part;    // after a matched probe, there is none yet
  bool tolerates_truncation = false;  // the program handles that error
  std::optional<Label> theirs;
};

class Pairs {
 public:
  void take(Label label);
  void expect(const std::shared_ptr<Expectation>& expectation);

  // Gives up on the messages of one sender, or with any_source of all.
  void distrust(p2p::Context context, int source);

  void require_none_left() const;

 private:
  using Key = std::tuple<p2p::Context, Label::Kind, int, int, std::uint64_t>;
  struct Queue {  // one of the two is empty
    std::list<Label> labels;
    std::list<std::shared_ptr<Expectation>> expectations;
  };

  bool is_distrusted(const Label& label) const;
  void pair_first(std::map<Key, Queue>::iterator entry);
  std::map<Key, Queue>::iterator queue_of(const Label& label);

  std::map<Key, Queue> queues_;
  std::set<std::pair<p2p::Context, int>> distrusted_;
};

}  // namespace mpid::check
