#include "libmpi/dynamic/names.hpp"

#include <map>

#include "libmpi/p2p/job.hpp"
#include "libmpi/support/error.hpp"
#include "mpid/base/text.hpp"

namespace mpid::dynamic {
namespace {

using Action = wire::Name::Action;

wire::Answer answer_alone(const wire::Name& question) {
  static auto& ports = *new std::map<std::string, std::string>;
  if (question.action == Action::publish) {
    return {ports.emplace(question.service, question.port).second, "it is published already"};
  }
  const auto found = ports.find(question.service);
  if (found == ports.end()) return {false, "it is not published"};
  if (question.action == Action::look_up) return {true, found->second};
  if (found->second != question.port) return {false, "it is published with another port"};
  ports.erase(found);
  return {true, ""};
}

std::string ask(Action action, std::string_view service, std::string_view port, ErrorCode refusal) {
  const wire::Name question{.action = action, .service = std::string{service}, .port = std::string{port}};
  wire::Answer answer = p2p::is_supervised() ? p2p::ask_launcher(question) : answer_alone(question);
  if (!answer.ok) fail(refusal, "service {}: {}", in_quotes(service), answer.text);
  return std::move(answer.text);
}

}  // namespace

void publish_name(std::string_view service, std::string_view port) {
  ask(Action::publish, service, port, ErrorCode::service);
}

std::string look_up_name(std::string_view service) { return ask(Action::look_up, service, "", ErrorCode::name); }

void unpublish_name(std::string_view service, std::string_view port) {
  ask(Action::unpublish, service, port, ErrorCode::service);
}

}  // namespace mpid::dynamic
