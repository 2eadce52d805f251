// Labels each send, and has each receive compared with the label of its message.
#pragma once

#include <map>
#include <memory>
#include <tuple>
#include <unordered_map>

#include "libmpi/check/pairs.hpp"

namespace mpid::check {

class Messages {
 public:
  Messages(Pairs& pairs, Labels& labels) : pairs_(pairs), labels_(labels) {}

  void begin(const watch::Call& call);
  void end(const watch::Call& call);
  void settle_all();

 private:
  using Envelope = std::tuple<p2p::Context, int, int>;
  struct Receive {
    std::shared_ptr<Expectation> expectation;
    Ref<p2p::Request> request;
  };
  struct Place {
    Envelope wanted;
    std::uint64_t order;
  };

  void label_sends(const watch::Call& call, const watch::Operation& operation);
  void distrust_sends(const watch::Operation& operation);
  void post(const watch::Call& call, const watch::Operation& operation, const watch::Part& part, p2p::Request& request);
  void end_matched(const watch::Call& call);
  void settle(const p2p::Request& request);
  void settle(const std::shared_ptr<Expectation>& expectation, const p2p::Status& status, std::uint64_t order);

  Pairs& pairs_;
  Labels& labels_;

  // Messages with one envelope go to receives in the order in which those were posted, and so must their labels.
  std::uint64_t posted_ = 0;
  std::map<Envelope, std::map<std::uint64_t, Receive>> receives_;  // by what they ask for, and their order
  std::unordered_map<const p2p::Request*, Place> places_;
  std::unordered_map<const watch::Call*, std::uint64_t> blocking_orders_;

  struct Send {
    transport::ProcessIndex to;
    Label distrust;
  };
  std::unordered_map<const p2p::Request*, Send> sends_;  // that the program may still cancel
  std::unordered_map<const p2p::Message*, std::shared_ptr<Expectation>> probed_;
};

}  // namespace mpid::check
