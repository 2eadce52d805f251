#include "libmpi/check/finding.hpp"

#include "libmpi/p2p/job.hpp"
#include "libmpi/p2p/processes.hpp"

namespace mpid::check {
namespace {

constexpr std::size_t max_list_bytes = 100;

void list_members(const datatype::Datatype& type, Count count, std::string& list) {
  if (list.size() > max_list_bytes) return;
  if (const datatype::Datatype* element = type.made_of()) {
    list += fmt::format("{}{} {}", list.empty() ? "" : ", ", count * type.size() / element->size(),
                        element->predefined()->name);
    if (list.size() > max_list_bytes) list += ", ...";
    return;
  }
  for (Count item = 0; item < count && list.size() <= max_list_bytes; ++item) {
    for (const datatype::Member& member : type.map().members) list_members(*member.type, member.count, list);
  }
}

}  // namespace

wire::Mention mention(watch::SiteIndex site, std::string_view details) {
  return {fmt::format("rank {}: {}{}", p2p::own_process(), watch::function_at(site), details), {watch::code_at(site)}};
}

std::string describe_data(const watch::Part& part) {
  if (part.bytes() == 0) return " of no data";
  if (const datatype::Predefined* named = part.type->predefined())
    return fmt::format(" of {} {}", part.count, named->name);
  std::string members;
  list_members(*part.type, 1, members);
  return fmt::format(" of {} {} ({})", part.count, part.type->name.empty() ? "of a derived type" : part.type->name,
                     members);
}

std::string describe_rank(const comm::Communicator& communicator, int rank) {
  return rank < 0 ? "any rank" : fmt::format("rank {}", p2p::id_of(communicator.peer(rank)).rank);
}

std::string describe(const watch::Operation& operation, const watch::Part& part) {
  std::string text = describe_data(part);
  if (part.peer == watch::nobody || part.peer == watch::everyone) return text;
  text += (part.is_received() ? " from " : " to ") + describe_rank(*operation.communicator, part.peer);
  if (operation.kind != watch::Operation::Kind::collective && part.tag >= 0)
    text += fmt::format(" with tag {}", part.tag);
  return text;
}

std::string describe(const comm::Communicator& communicator) {
  return communicator.name.empty() ? "" : " on " + communicator.name;
}

void report(const std::string& headline, std::vector<wire::Mention> mentions) {
  p2p::abort_for_finding(headline, std::move(mentions));
}

}  // namespace mpid::check
