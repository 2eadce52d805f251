#include "libmpi/check/postponed.hpp"

namespace mpid::check {

void Postponed::end(const watch::Call& call) {
  if (findings_.empty()) return;
  if (call.has_succeeded && call.new_request == nullptr) report_for(&call);
  if (auto own = findings_.extract(&call); own && call.has_succeeded)
    findings_[call.new_request] = std::move(own.mapped());
  for (const Ref<p2p::Request>& request : call.requests) {
    if (request->handle() == 0 || !request->active) report_for(request.get());
  }
  if (call.is_finalize && !findings_.empty()) report_for(findings_.begin()->first);
}

void Postponed::report_for(const void* owner) const {
  if (const auto found = findings_.find(owner); found != findings_.end())
    report(found->second.first, found->second.second);
}

}  // namespace mpid::check
