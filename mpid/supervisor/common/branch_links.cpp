#include "mpid/supervisor/common/branch_links.hpp"

#include <algorithm>

#include "mpid/base/quantity.hpp"
#include "mpid/event/tls.hpp"
#include "mpid/protocol/tree.hpp"
#include "mpid/supervisor/common/messages.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_hello_bytes = 4096;

}  // namespace

BranchLinks::BranchLinks(Loop& loop, const protocol::Assignment& assignment, const DebugLog& log, Handlers handlers)
    : loop_(loop),
      assignment_(assignment),
      log_(log),
      handlers_(std::move(handlers)),
      arrival_alarm_(loop, node_timeout_of(assignment)) {
  read_tree();
}

void BranchLinks::read_tree() {
  entries_.clear();
  for (const Branch& branch : branches_of(assignment_.behind())) {
    Entry& entry = entries_.emplace_back();
    entry.name = branch.head.name();
    entry.first = branch.head.number();
    entry.last = branch.last_number();
    entry.nodes_behind = static_cast<std::uint32_t>(branch.behind.nodes_size());
  }
  absent_ = incomplete_ = remaining_ = entries_.size();
}

void BranchLinks::add(const std::string& name, std::uint32_t number) {
  Entry& entry = entries_.emplace_back();
  entry.name = name;
  entry.first = entry.last = number;
  entry.is_late = true;
  ++absent_;
  ++incomplete_;
  ++remaining_;
}

void BranchLinks::give_up(const std::string& name, const Error& why) {
  const auto found = std::ranges::find(entries_, name, &Entry::name);
  if (found != entries_.end() && found->is_late && !found->present) lose(*found, why);
}

BranchLinks::~BranchLinks() = default;

Result<std::uint16_t> BranchLinks::listen() {
  if (listener_) return port_;
  Result<Fd> socket = listen_tcp(assignment_.listen_address(), ports_of(assignment_));
  if (!socket) return socket.error();
  port_ = local_endpoint(socket->get()).port;
  listener_ = std::make_unique<TlsListener>(loop_, std::move(*socket), std::vector{assignment_.job_key()},
                                            std::bind_front(&BranchLinks::await_hello, this));
  return port_;
}

Result<void> BranchLinks::shortage() const { return listener_ ? listener_->shortage() : Result<void>{}; }

void BranchLinks::expect_members() {
  if (absent_ == 0) return;
  arrival_alarm_.heard();
  arrival_alarm_.start({}, [this](const Error&) {
    const Error why = make_error(
        "its supervisor did not reach port {} of node {} within {}; that port is blocked, or mpid on one of the two is "
        "stalled",
        port_, assignment_.node(), format_duration(node_timeout_of(assignment_)));
    // A loss may add further nodes.
    for (std::size_t entry = 0, end = entries_.size(); entry < end; ++entry) {
      if (!entries_[entry].present) lose(entries_[entry], why);
    }
  });
}

void BranchLinks::await_hello(std::unique_ptr<Connection> connection) {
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

void BranchLinks::admit(std::unique_ptr<Connection> connection, const protocol::LinkHello& hello) {
  if (hello.purpose() == protocol::LinkHello::FOLLOW) {
    if (handlers_.on_follower) handlers_.on_follower(std::move(connection), hello.follow().with_output());
    return;
  }
  const auto found = std::ranges::find(entries_, hello.node(), &Entry::name);
  if (found == entries_.end() || found->present || found->gone) return;
  Entry& entry = *found;
  if (hello.version() != protocol::version) {
    return lose(entry, make_error("it speaks version {} of the job links, and node {} version {}", hello.version(),
                                  assignment_.node(), protocol::version));
  }
  if (hello.nodes_behind() != entry.nodes_behind)
    return lose(entry, Error{"its mpid is too old to pass a job on to other nodes"});
  const auto on_lost = std::bind_front(&BranchLinks::lose, this, std::ref(entry));
  std::optional<JobLink>& link = hello.purpose() == protocol::LinkHello::CONTROL ? entry.control : entry.streams;
  link.emplace(loop_, std::move(connection), hello.purpose(), node_timeout_of(assignment_),
               JobLink::Handlers{{std::bind_front(&BranchLinks::receive, this, std::ref(entry)), on_lost}, on_lost});
  log_.write("node {} has opened its {} link", entry.name,
             hello.purpose() == protocol::LinkHello::CONTROL ? "control" : "stream");
  entry.present = entry.control && entry.streams;
  if (!entry.present) return;
  // A large job may take long, as long as nodes keep coming.
  --absent_ == 0 ? arrival_alarm_.stop() : arrival_alarm_.heard();
  incomplete_ -= entry.nodes_behind == 0 ? 1 : 0;
  note_complete();
}

// A branch may report itself complete before its second link has opened.
void BranchLinks::note_complete() {
  if (complete()) handlers_.on_complete();
}

void BranchLinks::send(std::uint32_t first, std::uint32_t last, protocol::ToNode message) {
  auto entry = std::ranges::lower_bound(entries_, first, {}, &Entry::last);
  for (; entry != entries_.end() && entry->first <= last; ++entry) {
    if (entry->gone || !entry->present) continue;
    address_to(entry->first, message);
    message.mutable_to()->set_first(first);
    message.mutable_to()->set_last(last);
    if (entry->nodes_behind == 0) message.clear_to();
    if (std::optional<JobLink>& link = message.has_input() ? entry->streams : entry->control)
      link->send(message.SerializeAsString());
  }
}

// A branch is paused only when it next sends, so the cost does not grow with those that are silent.
void BranchLinks::pause_output(bool paused) {
  output_paused_ = paused;
  if (paused) return;
  for (Entry* entry : std::exchange(paused_, {})) {
    if (entry->streams) entry->streams->pause_reading(false);
  }
}

void BranchLinks::receive(Entry& entry, const std::string& frame) {
  protocol::ToLead message;
  const bool readable = message.ParseFromString(frame);
  if (!message.has_from()) message.set_from(entry.first);
  if (!readable || message.from() < entry.first || message.from() > entry.last)
    return lose(entry, Error{"it sent a damaged message"});
  if (message.has_branch_complete()) {
    --incomplete_;
    return note_complete();
  }
  if (message.from() == entry.first) {
    entry.finished |= message.has_finished();
    entry.output_ended |= message.has_output_ended();
  }
  const bool is_output = message.has_output();
  handlers_.on_message(std::move(message));
  if (entry.finished && entry.output_ended) dismiss(entry);
  if (entry.streams && is_output && output_paused_) {
    entry.streams->pause_reading(true);
    paused_.push_back(&entry);
  }
}

void BranchLinks::stop_waiting() {
  arrival_alarm_.stop();
  for (Entry& entry : entries_) {
    if (!entry.present) dismiss(entry);
  }
}

void BranchLinks::close() {
  arrival_alarm_.stop();
  for (Entry& entry : entries_) dismiss(entry);
}

void BranchLinks::lose(Entry& entry, const Error& why) {
  if (entry.gone) return;
  protocol::ToLead message;
  message.set_from(entry.first);
  message.mutable_lost()->mutable_nodes()->set_first(entry.first);
  message.mutable_lost()->mutable_nodes()->set_last(entry.last);
  message.mutable_lost()->set_reason(why.message());
  handlers_.on_message(std::move(message));
  dismiss(entry);
  if (!entry.is_late || entry.present) return;
  if (--absent_ == 0) arrival_alarm_.stop();
  --incomplete_;
  note_complete();
}

void BranchLinks::dismiss(Entry& entry) {
  if (std::exchange(entry.gone, true)) return;
  if (entry.control) log_.write("the links to node {} are closed", entry.name);
  entry.control.reset();
  entry.streams.reset();
  if (--remaining_ == 0) handlers_.on_all_gone();
}

}  // namespace mpid
