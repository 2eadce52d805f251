#include "mpid/supervisor/lead/nodes/node_links.hpp"

#include <algorithm>

namespace mpid {

NodeLinks::NodeLinks(Loop& loop, const protocol::Assignment& assignment, const MakeOwnNode& make_own_node,
                     const DebugLog& log, Handlers handlers)
    : loop_(loop),
      assignment_(assignment),
      log_(log),
      handlers_(std::move(handlers)),
      branches_(loop, assignment, log,
                {.on_complete = handlers_.on_complete,
                 .on_message =
                     [this](protocol::ToLead message) {
                       const std::uint32_t node = message.from();
                       message.has_lost() ? lose(message.lost()) : receive(node, std::move(message));
                     },
                 .on_all_gone = std::bind_front(&NodeLinks::note_departure, this),
                 .on_follower = handlers_.on_follower}) {
  read_placement();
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

void NodeLinks::read_placement() {
  branches_.read_tree();
  entries_.clear();
  for (const std::string& name : assignment_.nodes()) entries_.push_back({name});
  // Under Slurm the ranks of our own machine belong to a member too.
  const bool has_ranks = assignment_.behind().nodes_size() < assignment_.nodes_size();
  if (!has_ranks) entries_.push_back({assignment_.node()});
  own_ = has_ranks ? std::ranges::find(entries_, assignment_.node(), &Entry::name) - entries_.begin()
                   : entries_.size() - 1;
}

std::uint32_t NodeLinks::add(const std::string& name) {
  const std::uint32_t node = size();
  entries_.push_back({.name = name, .joining = true});
  branches_.add(name, node);
  return node;
}

void NodeLinks::send_to_run(std::uint32_t first, std::uint32_t last, protocol::ToNode message) {
  for (std::uint32_t node = first; node <= last && log_.enabled(); ++node) {
    if (!entries_[node].is_gone()) log_message("to", node, summarize(message));
  }
  if (first <= own_ && own_ <= last && !entries_[own_].is_gone()) {
    address_to(own_, message);
    loop_.post(lifetime_, [this, message]() mutable { own_node_->receive(std::move(message)); });
  }
  if (first != own_ || last != own_) branches_.send(first, last, std::move(message));
}

void NodeLinks::pause_output(bool paused) {
  own_node_->pause_output(paused);
  branches_.pause_output(paused);
}

void NodeLinks::receive(std::uint32_t node, protocol::ToLead message) {
  if (log_.enabled()) log_message("from", node, summarize(message));
  Entry& entry = entries_[node];
  const bool was_gone = entry.is_gone();
  entry.finished |= message.has_finished();
  entry.output_ended |= message.has_output_ended();
  handlers_.on_message(node, std::move(message));
  if (node == own_ && !was_gone) note_departure();
}

// The head comes first, so it is the job's cause.
void NodeLinks::lose(const protocol::LostBranch& branch) {
  for (std::uint32_t node = branch.nodes().first(); node <= std::min(branch.nodes().last(), size() - 1); ++node) {
    if (node == own_ || entries_[node].is_gone()) continue;
    entries_[node].lost = true;
    const Error why = node == branch.nodes().first()
                          ? Error{branch.reason()}
                          : make_error("it was reached through node {}", name(branch.nodes().first()));
    log_.write("node {} is lost: {}", name(node), why.message());
    handlers_.on_lost(node, why);
  }
}

void NodeLinks::note_departure() const {
  if (entries_[own_].is_gone() && branches_.all_gone()) handlers_.on_all_gone();
}

void NodeLinks::log_message(const char* direction, std::uint32_t node, const std::string& summary) const {
  if (!summary.empty()) log_.write("{} node {}: {}", direction, name(node), summary);
}

}  // namespace mpid
