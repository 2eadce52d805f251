#include "libmpi/messaging/freed_requests.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "libmpi/comm/context.hpp"
#include "libmpi/p2p/losses.hpp"
#include "libmpi/p2p/processes.hpp"

namespace mpid::messaging {
namespace {

p2p::Context context_named(std::string_view name) {
  return comm::mix_text(0, name) | static_cast<p2p::Context>(comm::Purpose::construction);
}
p2p::Context question_context() { return context_named("has it finalized?"); }
p2p::Context answer_context() { return context_named("it has finalized"); }

void send_empty(transport::ProcessIndex to, p2p::Context context) {
  Ref<p2p::Send> send = make_ref<p2p::Send>();
  send->send({}, to, {context, static_cast<int>(p2p::own_process()), 0});
  p2p::release_when_done(std::move(send));
}

// Once created, answers every partner that asks whether this process is finalizing.
class FinalizeResponder final : p2p::Task {
 public:
  FinalizeResponder() {
    question_.watcher = this;
    listen();
  }

 private:
  void listen() { question_.receive({}, {question_context(), p2p::any_source, p2p::any_tag}); }
  void run() override {
    send_empty(static_cast<transport::ProcessIndex>(question_.status.source), answer_context());
    listen();
  }

  p2p::Receive question_;
};

const comm::Communicator* communicator_of(const p2p::Request& request) {
  const bool has_one = request.owner && request.owner->kind() == ObjectKind::communicator;
  return has_one ? static_cast<const comm::Communicator*>(request.owner.get()) : nullptr;
}

std::vector<Ref<p2p::Request>> find_freed_requests(WhichCommunicators which) {
  std::vector<Ref<p2p::Request>> requests = p2p::freed_requests();
  std::erase_if(requests, [&](const Ref<p2p::Request>& request) {
    const comm::Communicator* communicator = communicator_of(*request);
    return communicator == nullptr || !which(*communicator);
  });
  return requests;
}

// Adds the processes that could complete the request. Returns false, and adds none, unless it is a point-to-point
// message within our world; only those are cancelled.
bool add_partners(const p2p::Request& request, std::set<transport::ProcessIndex>& partners) {
  const comm::Communicator& communicator = *communicator_of(request);
  p2p::Needs needs;
  request.explain(needs);
  if (communicator.spans_worlds() || needs.list.empty() ||
      needs.list.front().context != communicator.context(comm::Purpose::point_to_point)) {
    return false;
  }
  for (const p2p::Need& need : needs.list) {
    if (need.process) {
      partners.insert(*need.process);
    } else if (need.rank != p2p::any_source) {
      partners.insert(communicator.peer(need.rank));
    } else {
      for (int rank = 0; rank < communicator.peer_count(); ++rank) partners.insert(communicator.peer(rank));
    }
  }
  return true;
}

void wait_until_finalizing(const std::set<transport::ProcessIndex>& partners) {
  for (const transport::ProcessIndex partner : partners) send_empty(partner, question_context());
  for (const transport::ProcessIndex partner : partners) {
    p2p::Receive answer;
    answer.receive({}, {answer_context(), static_cast<int>(partner), 0});
    p2p::wait_until([&] { return answer.done() || p2p::is_lost(partner); },
                    [&](p2p::Needs& needs) { needs.list.push_back({.process = partner}); });
    answer.cancel();
  }
}

}  // namespace

void complete_freed_requests(WhichCommunicators which) {
  for (const Ref<p2p::Request>& request : find_freed_requests(which)) request->wait();
}

void complete_or_cancel_freed_requests(WhichCommunicators which) {
  [[maybe_unused]] static const FinalizeResponder& responder = *new FinalizeResponder;
  std::vector<Ref<p2p::Request>> messages = find_freed_requests(which);
  std::set<transport::ProcessIndex> partners;
  std::erase_if(messages, [&](const Ref<p2p::Request>& request) { return !add_partners(*request, partners); });
  wait_until_finalizing(partners);
  for (const Ref<p2p::Request>& message : messages) {
    if (!message->done()) message->cancel();
  }
  complete_freed_requests(which);
}

}  // namespace mpid::messaging
