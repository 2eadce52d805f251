#include "mpid/supervisor/lead/nodes/node_links.hpp"

#include "mpid/base/quantity.hpp"
#include "mpid/event/tls.hpp"
#include "mpid/supervisor/common/messages.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_hello_bytes = 4096;

}  // namespace

NodeLinks::NodeLinks(Loop& loop, const protocol::Assignment& assignment, const MakeOwnNode& make_own_node,
                     const DebugLog& log, Handlers handlers)
    : loop_(loop),
      assignment_(assignment),
      log_(log),
      handlers_(std::move(handlers)),
      arrival_alarm_(loop, node_timeout_of(assignment)) {
  const auto enrol = [this](const std::string& name) {
    const auto [entry, added] = numbers_.try_emplace(name, size());
    if (added) entries_.emplace_back().name = name;
    return entry->second;
  };
  for (const std::string& name : assignment.nodes()) enrol(name);
  own_ = enrol(assignment.node());
  entries_[own_].present = true;
  remaining_ = entries_.size();
  absent_ = entries_.size() - 1;

  // Messages to and from our own node go through the loop, so neither side is re-entered while it sends. Output is
  // passed on directly, so that back-pressure acts at once.
  own_node_ = make_own_node([this](protocol::ToLead message) {
    if (message.has_output()) {
      receive(own_, std::move(message));
    } else {
      loop_.post(lifetime_, [this, message = std::move(message)]() mutable { receive(own_, std::move(message)); });
    }
  });
}

void NodeLinks::expect_members() {
  if (complete()) return;
  arrival_alarm_.start({}, [this](const Error&) {
    give_up_absent(
        make_error("its supervisor did not reach port {} of node {} within {}; that port is blocked, or mpid on one of "
                   "the two is stalled",
                   port_, assignment_.node(), format_duration(node_timeout_of(assignment_))));
  });
}

NodeLinks::~NodeLinks() = default;

Result<std::uint16_t> NodeLinks::listen() {
  if (listener_) return port_;
  Result<Fd> socket = listen_tcp(assignment_.listen_address(), ports_of(assignment_));
  if (!socket) return socket.error();
  port_ = local_endpoint(socket->get()).port;
  listener_ = std::make_unique<TlsListener>(loop_, std::move(*socket), std::vector{assignment_.job_key()},
                                            std::bind_front(&NodeLinks::await_hello, this));
  return port_;
}

void NodeLinks::await_hello(std::unique_ptr<Connection> connection) {
  const auto position = unnamed_.insert(unnamed_.end(), std::move(connection));
  const auto take_hello = [this, position](const std::string& frame) {
    std::unique_ptr<Connection> named = std::move(*position);
    unnamed_.erase(position);
    if (protocol::LinkHello hello; hello.ParseFromString(frame)) admit(std::move(named), hello);
  };
  (*position)->start(
      {.on_frame = take_hello, .on_closed = [this, position](const Error&) { unnamed_.erase(position); }},
      max_hello_bytes);
}

void NodeLinks::admit(std::unique_ptr<Connection> connection, const protocol::LinkHello& hello) {
  if (hello.purpose() == protocol::LinkHello::FOLLOW) {
    handlers_.on_follower(std::move(connection), hello.follow().with_output());
    return;
  }
  const auto found = numbers_.find(hello.node());
  if (found == numbers_.end()) return;
  const std::uint32_t node = found->second;
  Entry& entry = entries_[node];
  if (entry.present || entry.gone) return;
  if (hello.version() != protocol::version) {
    lose(node, make_error("it speaks version {} of the job links, and node {} version {}", hello.version(),
                          assignment_.node(), protocol::version));
    return;
  }
  const auto on_lost = std::bind_front(&NodeLinks::lose, this, node);
  std::optional<JobLink>& link = hello.purpose() == protocol::LinkHello::CONTROL ? entry.control : entry.streams;
  link.emplace(loop_, std::move(connection), hello.purpose(), node_timeout_of(assignment_),
               JobLink::Handlers{{std::bind_front(&NodeLinks::receive_frame, this, node), on_lost}, on_lost});
  log_.write("node {} has opened its {} link", entry.name,
             hello.purpose() == protocol::LinkHello::CONTROL ? "control" : "stream");
  entry.present = entry.control && entry.streams;
  if (!entry.present) return;
  arrival_alarm_.heard();  // a large job may take long, as long as nodes keep coming
  if (--absent_ > 0) return;
  arrival_alarm_.stop();
  handlers_.on_complete();
}

void NodeLinks::send(std::uint32_t node, protocol::ToNode message) {
  Entry& entry = entries_[node];
  if (entry.gone || !entry.present) return;
  if (log_.enabled()) log_message("to", node, summarize(message));
  if (node == own_) {
    loop_.post(lifetime_, [this, message = std::move(message)]() mutable { own_node_->receive(std::move(message)); });
  } else if (std::optional<JobLink>& link = message.has_input() ? entry.streams : entry.control) {
    link->send(message.SerializeAsString());
  }
}

void NodeLinks::hand_input(Fd input) { own_node_->hand_input(std::move(input)); }

// A member is paused only when it next sends, so the cost does not grow with the nodes that are silent.
void NodeLinks::pause_output(bool paused) {
  output_paused_ = paused;
  own_node_->pause_output(paused);
  if (paused) return;
  for (const std::uint32_t node : std::exchange(paused_nodes_, {})) {
    if (std::optional<JobLink>& streams = entries_[node].streams) streams->pause_reading(false);
  }
}

void NodeLinks::receive_frame(std::uint32_t node, const std::string& frame) {
  protocol::ToLead message;
  if (!message.ParseFromString(frame)) {
    lose(node, Error{"it sent a damaged message"});
    return;
  }
  const bool is_output = message.has_output();
  receive(node, std::move(message));
  if (std::optional<JobLink>& streams = entries_[node].streams; streams && is_output && output_paused_) {
    streams->pause_reading(true);
    paused_nodes_.push_back(node);
  }
}

void NodeLinks::receive(std::uint32_t node, protocol::ToLead message) {
  if (log_.enabled()) log_message("from", node, summarize(message));
  Entry& entry = entries_[node];
  entry.finished |= message.has_finished();
  entry.output_ended |= message.has_output_ended();
  handlers_.on_message(node, std::move(message));
  if (entry.finished && entry.output_ended) dismiss(node);
}

void NodeLinks::log_message(const char* direction, std::uint32_t node, const std::string& summary) const {
  if (!summary.empty()) log_.write("{} node {}: {}", direction, name(node), summary);
}

void NodeLinks::stop_waiting() {
  arrival_alarm_.stop();
  for (std::uint32_t node = 0; node < size(); ++node) {
    if (!entries_[node].present) dismiss(node);
  }
}

void NodeLinks::give_up_absent(const Error& why) {
  for (std::uint32_t node = 0; node < size(); ++node) {
    if (!entries_[node].present) lose(node, why);
  }
}

void NodeLinks::lose(std::uint32_t node, const Error& why) {
  if (entries_[node].gone) return;
  log_.write("node {} is lost: {}", name(node), why.message());
  handlers_.on_lost(node, why);
  dismiss(node);
}

void NodeLinks::dismiss(std::uint32_t node) {
  Entry& entry = entries_[node];
  if (std::exchange(entry.gone, true)) return;
  if (entry.control) log_.write("the links to node {} are closed", entry.name);
  entry.control.reset();
  entry.streams.reset();
  if (--remaining_ == 0) handlers_.on_all_gone();
}

}  // namespace mpid
