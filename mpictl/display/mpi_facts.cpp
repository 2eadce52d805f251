#include "mpictl/display/mpi_facts.hpp"

#include <algorithm>
#include <array>

#include "mpid/base/job_settings.hpp"
#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

constexpr int transport_count = transport_names.size();

std::string describe(const protocol::RankShare& share) {
  const std::string world = share.world() == 0 ? "" : fmt::format(" of spawned world {}", share.world());
  return fmt::format("{:.0f}% at rank {}{}", share.share() * 100, share.rank(), world);
}

Json as_json(const protocol::RankShare& share) {
  return Json::object()
      .set("world", Json::number(share.world()))
      .set("rank", Json::number(share.rank()))
      .set("waiting_share", Json::real(share.share()));
}

}  // namespace

std::optional<MpiFacts> MpiFacts::of(const protocol::JobInfo& job) {
  MpiFacts facts;
  facts.sum_.mutable_bytes_sent()->Resize(transport_count, 0);
  for (const protocol::NodeUsage& usage : job.result().usage()) {
    if (usage.has_mpi()) facts.add(usage.mpi());
  }
  return facts.sum_.has_most_waiting() ? std::optional{facts} : std::nullopt;
}

void MpiFacts::add(const protocol::MpiUsage& node) {
  const bool first = !sum_.has_most_waiting();
  if (first || node.least_waiting().share() < sum_.least_waiting().share())
    *sum_.mutable_least_waiting() = node.least_waiting();
  if (first || node.most_waiting().share() > sum_.most_waiting().share())
    *sum_.mutable_most_waiting() = node.most_waiting();
  sum_.set_lifetime_us(sum_.lifetime_us() + node.lifetime_us());
  sum_.set_waited_us(sum_.waited_us() + node.waited_us());
  for (int kind = 0; kind < std::min(transport_count, node.bytes_sent_size()); ++kind) {
    sum_.set_bytes_sent(kind, sum_.bytes_sent(kind) + node.bytes_sent(kind));
  }
}

double MpiFacts::waiting_share() const {
  return static_cast<double>(sum_.waited_us()) / static_cast<double>(std::max<std::uint64_t>(sum_.lifetime_us(), 1));
}

void MpiFacts::add_rows(Table& table) const {
  table.push_back({"Waiting in MPI", fmt::format("{:.0f}% of the time; least {}, most {}", waiting_share() * 100,
                                                 describe(sum_.least_waiting()), describe(sum_.most_waiting()))});
  std::vector<std::string> used;
  for (int kind = 0; kind < transport_count; ++kind) {
    if (const std::uint64_t bytes = sum_.bytes_sent(kind); bytes > 0) {
      used.push_back(fmt::format("{} {}", transport_names.at(kind), format_rounded_size(bytes)));
    }
  }
  table.push_back({"Transports", used.empty() ? "no data was sent" : join(used, ", ")});
}

Json MpiFacts::json() const {
  Json bytes = Json::object();
  for (int kind = 0; kind < transport_count; ++kind)
    bytes.set(std::string{transport_names.at(kind)}, Json::number(sum_.bytes_sent(kind)));
  return Json::object()
      .set("waiting_share", Json::real(waiting_share()))
      .set("least_waiting", as_json(sum_.least_waiting()))
      .set("most_waiting", as_json(sum_.most_waiting()))
      .set("bytes_sent", bytes);
}

}  // namespace mpid
