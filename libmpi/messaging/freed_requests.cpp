#include "libmpi/messaging/freed_requests.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "libmpi/comm/context.hpp"
#include "libmpi/p2p/processes.hpp"

namespace mpid {
namespace {

Context context_named(std::string_view name) { return mix_text(0, name) | static_cast<Context>(Purpose::construction); }
Context question_context() { return context_named("has it finalized?"); }
Context answer_context() { return context_named("it has finalized"); }

void send_empty(ProcessIndex to, Context context) {
  Ref<Send> send = make_ref<Send>();
  send->send({}, to, {context, static_cast<int>(own_process()), 0});
  release_when_done(std::move(send));
}

// Answers every question from its making on.
class Answerer final : Task {
 public:
  Answerer() {
    question_.watcher = this;
    listen();
  }

 private:
  void listen() { question_.receive({}, {question_context(), any_source, any_tag}); }
  void run() override {
    send_empty(static_cast<ProcessIndex>(question_.status.source), answer_context());
    listen();
  }

  Receive question_;
};

const Communicator* communicator_of(const Request& request) {
  const bool has_one = request.owner && request.owner->kind() == ObjectKind::communicator;
  return has_one ? static_cast<const Communicator*>(request.owner.get()) : nullptr;
}

std::vector<Ref<Request>> find_freed_requests(WhichCommunicators which) {
  std::vector<Ref<Request>> requests = freed_requests();
  std::erase_if(requests, [&](const Ref<Request>& request) {
    const Communicator* communicator = communicator_of(*request);
    return communicator == nullptr || !which(*communicator);
  });
  return requests;
}

// Returns whether the request is a message within our world, and so can be cancelled on its partners' word.
bool add_partners(const Request& request, std::set<ProcessIndex>& partners) {
  const Communicator& communicator = *communicator_of(request);
  Needs needs;
  request.explain(needs);
  if (communicator.has_strangers() || needs.list.empty() ||
      needs.list.front().context != communicator.context(Purpose::point_to_point)) {
    return false;
  }
  for (const Need& need : needs.list) {
    if (need.process) {
      partners.insert(*need.process);
    } else if (need.rank != any_source) {
      partners.insert(communicator.peer(need.rank));
    } else {
      for (int rank = 0; rank < communicator.peer_count(); ++rank) partners.insert(communicator.peer(rank));
    }
  }
  return true;
}

void wait_until_finalizing(const std::set<ProcessIndex>& partners) {
  for (const ProcessIndex partner : partners) send_empty(partner, question_context());
  for (const ProcessIndex partner : partners) {
    Receive answer;
    answer.receive({}, {answer_context(), static_cast<int>(partner), 0});
    wait_until([&] { return answer.done(); }, [&](Needs& needs) { needs.list.push_back({.process = partner}); });
  }
}

}  // namespace

void complete_freed_requests(WhichCommunicators which) {
  for (const Ref<Request>& request : find_freed_requests(which)) request->wait();
}

void complete_or_cancel_freed_requests(WhichCommunicators which) {
  [[maybe_unused]] static const Answerer& answerer = *new Answerer;
  std::vector<Ref<Request>> messages = find_freed_requests(which);
  std::set<ProcessIndex> partners;
  std::erase_if(messages, [&](const Ref<Request>& request) { return !add_partners(*request, partners); });
  wait_until_finalizing(partners);
  for (const Ref<Request>& message : messages) {
    if (!message->done()) message->cancel();
  }
  complete_freed_requests(which);
}

}  // namespace mpid
