#include "mpid/supervisor/lead/worlds/name_service.hpp"

#include "mpid/base/rank_wire.hpp"
#include "mpid/base/text.hpp"

namespace mpid {

Result<std::string> NameService::answer(const protocol::NameQuestion& question) {
  using Action = wire::Name::Action;
  const auto action = static_cast<Action>(question.action());
  const std::string& service = question.service();
  const auto found = ports_.find(service);
  if (action == Action::publish) {
    if (service.size() > max_text_bytes || question.port().size() > max_text_bytes) {
      return make_error("a service or port name may have at most {} bytes", max_text_bytes);
    }
    if (found != ports_.end()) return make_error("{} is published already", in_quotes(service));
    if (ports_.size() == max_names) return make_error("a job may publish at most {} names", max_names);
    ports_.emplace(service, question.port());
    return std::string{};
  }
  if (found == ports_.end()) return make_error("no rank of this job has published {}", in_quotes(service));
  if (action == Action::look_up) return found->second;
  if (found->second != question.port()) return make_error("{} is published with another port", in_quotes(service));
  ports_.erase(found);
  return std::string{};
}

}  // namespace mpid
