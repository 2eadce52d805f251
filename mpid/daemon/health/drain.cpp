#include "mpid/daemon/health/drain.hpp"

#include <unistd.h>

#include <algorithm>

#include "mpid/base/file.hpp"
#include "mpid/base/text.hpp"
#include "mpid/base/wall_clock.hpp"
#include "mpid/daemon/jobs/accounts.hpp"
#include "mpid/daemon/storage.hpp"
#include "mpid/service/log.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_orders_bytes = std::size_t{256} << 20;

Result<void> store(const std::string& path, const std::string& content) {
  if (!content.empty()) return replace_file(path, content, Durability::on_disk);
  if (::unlink(path.c_str()) < 0 && errno != ENOENT) return errno_error("remove {}", path);
  return {};
}

}  // namespace

Result<std::string> reason_in(const protocol::Drain& order, const protocol::Account& caller) {
  if (!is_admin(caller)) return Error{"only root may drain or resume a node"};
  if (order.resume()) return std::string{};
  const std::string stated = printable(trimmed(order.reason()).substr(0, Drain::max_reason_bytes));
  return stated.empty() ? "no reason was given" : stated;
}

Drain::Drain(Loop& loop, const std::string& state_dir, std::string own_name, Callback on_change)
    : loop_(loop),
      reason_path_(state_dir + "/drained"),
      orders_path_(state_dir + "/drain-orders"),
      on_change_(std::move(on_change)) {
  protocol::DrainOrders stored;
  if (const Result<std::string> bytes = read_file(orders_path_, max_orders_bytes)) stored.ParseFromString(*bytes);
  for (const protocol::DrainOrder& each : stored.orders())
    (each.node() == own_name ? own_ : for_others_[each.node()]) = each;
  own_.set_node(std::move(own_name));
  own_.clear_reason();
  if (::access(reason_path_.c_str(), F_OK) < 0) return;
  const Result<std::string> text = read_file(reason_path_, 4 * max_reason_bytes);
  own_.set_reason(text && !text->empty() ? printable(*text) : fmt::format("{} is damaged", reason_path_));
}

void Drain::order(const std::string& node, const std::string& reason, std::uint64_t latest_ms, Done done) {
  protocol::DrainOrder& order = node == own_.node() ? own_ : for_others_[node];
  order.set_node(node);
  order.set_reason(reason);
  order.set_time_ms(std::max({wall_clock_ms(), order.time_ms() + 1, latest_ms + 1}));
  changed(std::move(done));
}

void Drain::describe(protocol::NodeState& own_state) const {
  own_state.set_drain_ms(own_.time_ms());
  for (const auto& [node, order] : for_others_) *own_state.add_drain_orders() = order;
}

void Drain::hear(const protocol::NodeState& state) {
  if (const auto given = for_others_.find(state.name());
      given != for_others_.end() && given->second.time_ms() <= state.drain_ms()) {
    for_others_.erase(given);
    changed({});
  }
  for (const protocol::DrainOrder& order : state.drain_orders()) {
    if (order.node() != own_.node() || order.time_ms() <= own_.time_ms()) continue;
    own_ = order;
    reason().empty() ? log_node(LogLevel::info, "resumed from {}", state.name())
                     : log_node(LogLevel::info, "drained from {}: {}", state.name(), reason());
    changed({});
  }
}

void Drain::changed(Done done) {
  if (done) waiting_.push_back(std::move(done));
  outdated_ = true;
  if (!saving_) save();
  on_change_();
}

// The reason goes first, since a resume makes room on a full disk.
void Drain::save() {
  outdated_ = false;
  protocol::DrainOrders orders;
  *orders.add_orders() = own_;
  for (const auto& [node, order] : for_others_) *orders.add_orders() = order;
  const auto write = [reason = reason(), bytes = orders.SerializeAsString(), reason_path = reason_path_,
                      orders_path = orders_path_] {
    const Result<void> stored = store(reason_path, reason);
    return stored ? store(orders_path, bytes) : stored;
  };
  saving_ = in_background(loop_, write, [this, waiting = std::exchange(waiting_, {})](const Result<void>& stored) {
    saving_.reset();
    if (outdated_) save();
    const Result<void> outcome = stored ? stored : stored.error().context("the order holds only until mpid restarts");
    if (!outcome) log_node(LogLevel::error, "{}", outcome.error().message());
    for (const Done& done : waiting) done(outcome);
  });
}

}  // namespace mpid
