#include "libmpi/check/messages.hpp"

namespace mpid::check {
namespace {

using watch::Call;
using watch::Operation;
using watch::Part;

bool has_labels(const Operation& operation) {
  return operation.communicator && !operation.communicator->spans_worlds();
}
bool has_messages(const Operation& operation) {
  return operation.kind == Operation::Kind::messages && has_labels(operation);
}

Label label_for(const Operation& operation, Label::Kind kind, int source, int tag) {
  return {.kind = kind,
          .context = operation.communicator->context(comm::Purpose::point_to_point),
          .source = source,
          .tag = tag};
}

Label::Kind kind_of(const Operation& operation) {
  return operation.kind == Operation::Kind::partitioned ? Label::Kind::partitioned : Label::Kind::message;
}

void describe_receive(Expectation& expectation, const Call& call, const Operation& operation, const Part& part) {
  expectation.own.call = mention(call.site, describe(operation, part));
  expectation.part = part;
  expectation.tolerates_truncation =
      operation.communicator->error_handler->action != attached::ErrorHandler::Action::end_job;
}

std::shared_ptr<Expectation> expect_message(const Call& call, const Operation& operation, const Part& part) {
  auto expectation =
      std::make_shared<Expectation>(Expectation{label_for(operation, kind_of(operation), part.peer, part.tag)});
  describe_receive(*expectation, call, operation, part);
  return expectation;
}

}  // namespace

void Messages::begin(const Call& call) {
  call.for_each_start([&](const Operation& operation, p2p::Request* /*request*/) {
    if (has_messages(operation)) label_sends(call, operation);
  });
  if (call.form == coll::Form::blocking && has_messages(call.operation)) blocking_orders_[&call] = ++posted_;
  if (call.action != watch::RequestAction::cancel) return;
  for (const Ref<p2p::Request>& request : call.requests) {
    if (const auto send = sends_.extract(request.get())) labels_.send(send.mapped().to, send.mapped().distrust);
  }
}

void Messages::label_sends(const Call& call, const Operation& operation) {
  const comm::Communicator& communicator = *operation.communicator;
  for (const Part& part : operation.parts) {
    if (part.is_received()) continue;
    Label label = label_for(operation, kind_of(operation), communicator.rank(), part.tag);
    label.call = mention(call.site, describe(operation, part) + describe(communicator));
    label.signature = signature_of(part);
    labels_.send(communicator.peer(part.peer), std::move(label));
  }
}

void Messages::distrust_sends(const Operation& operation) {
  const comm::Communicator& communicator = *operation.communicator;
  for (const Part& part : operation.parts) {
    if (!part.is_received())
      labels_.send(communicator.peer(part.peer), label_for(operation, Label::Kind::distrust, communicator.rank(), 0));
  }
}

void Messages::end(const Call& call) {
  const auto order = blocking_orders_.extract(&call);
  labels_.take_arrived();
  if (call.message) return end_matched(call);
  call.for_each_start([&](const Operation& operation, p2p::Request* request) {
    if (!has_messages(operation)) return;
    for (const Part& part : operation.parts) {
      if (part.is_received() && call.status && order)
        settle(expect_message(call, operation, part), *call.status, order.mapped());
      if (request != nullptr && call.has_succeeded) post(call, operation, part, *request);
    }
    if (!call.has_succeeded && !call.status) distrust_sends(operation);
  });
  // Partitioned requests match in the order in which they are made.
  if (const Operation& made = call.operation;
      made.kind == Operation::Kind::partitioned && call.has_succeeded && has_labels(made)) {
    label_sends(call, made);
    for (const Part& part : made.parts) {
      if (part.is_received()) pairs_.expect(expect_message(call, made, part));
    }
  }
  call.for_each_completion([this](const p2p::Request& request) {
    sends_.erase(&request);
    settle(request);
  });
  if (call.action != watch::RequestAction::free) return;
  for (const Ref<p2p::Request>& request : call.requests) {
    sends_.erase(request.get());
    if (request->done()) settle(*request);
  }
}

void Messages::post(const Call& call, const Operation& operation, const Part& part, p2p::Request& request) {
  const comm::Communicator& communicator = *operation.communicator;
  const p2p::Context context = communicator.context(comm::Purpose::point_to_point);
  if (!part.is_received()) {
    sends_.insert_or_assign(&request, Send{communicator.peer(part.peer),
                                           label_for(operation, Label::Kind::distrust, communicator.rank(), 0)});
    return;
  }
  // The request of MPI_Isendrecv does not show what it has matched until it is done.
  if (dynamic_cast<p2p::Receive*>(&request) == nullptr && (part.peer < 0 || part.tag < 0))
    return pairs_.distrust(context, part.peer);
  const Place place{{context, part.peer, part.tag}, ++posted_};
  places_[&request] = place;
  receives_[place.wanted][place.order] = {expect_message(call, operation, part), request};
}

// A matched probe takes the message, and so its label. Only the receive has the type.
void Messages::end_matched(const Call& call) {
  if (!has_labels(call.operation)) return;
  if (call.is_probe) {
    const auto expectation =
        std::make_shared<Expectation>(Expectation{label_for(call.operation, Label::Kind::message, 0, 0)});
    probed_[call.message.get()] = expectation;
    return settle(expectation, call.message->status(), ++posted_);
  }
  if (call.message->handle() != 0) return;  // the receive has failed
  if (const auto probed = probed_.extract(call.message.get())) {
    describe_receive(*probed.mapped(), call, call.operation, call.operation.parts.at(0));
    probed.mapped()->compare();
  }
}

// For a receive that is done, or has matched.
void Messages::settle(const p2p::Request& request) {
  const auto place = places_.extract(&request);
  if (!place) return;
  const auto [wanted, order] = place.mapped();
  const Receive receive = std::move(receives_[wanted].extract(order).mapped());
  if (receives_[wanted].empty()) receives_.erase(wanted);
  if (request.status.cancelled) return;
  const bool shows_match = request.status.source >= 0;
  settle(receive.expectation, shows_match ? request.status : p2p::Status{std::get<1>(wanted), std::get<2>(wanted)},
         order);
}

// Each earlier receive that could have taken this message has taken another before it.
void Messages::settle(const std::shared_ptr<Expectation>& expectation, const p2p::Status& status, std::uint64_t order) {
  if (status.source < 0 || status.tag < 0) return;
  Label& own = expectation->own;
  while (true) {
    const std::pair<const std::uint64_t, Receive>* first = nullptr;
    for (const int source : {status.source, p2p::any_source}) {
      for (const int tag : {status.tag, p2p::any_tag}) {
        const auto found = receives_.find({own.context, source, tag});
        if (found == receives_.end()) continue;
        if (found->second.begin()->first < (first != nullptr ? first->first : order)) first = &*found->second.begin();
      }
    }
    if (first == nullptr) break;
    settle(*first->second.request);
  }
  own.source = status.source;
  own.tag = status.tag;
  pairs_.expect(expectation);
}

void Messages::settle_all() {
  while (!places_.empty()) settle(*places_.begin()->first);
}

}  // namespace mpid::check
