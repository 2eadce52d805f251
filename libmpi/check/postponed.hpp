// Mistakes that do no harm while the operation runs, and are reported once it has succeeded. By then a mistake that
// says more may have been found, such as one with two sides, or the call may have been refused with an error.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "libmpi/check/finding.hpp"

namespace mpid::check {

class Postponed {
 public:
  void add(const watch::Call& call, std::string headline, std::vector<wire::Mention> mentions) {
    findings_.try_emplace(&call, std::move(headline), std::move(mentions));
  }
  void end(const watch::Call& call);

 private:
  void report_for(const void* owner) const;

  std::map<const void*, std::pair<std::string, std::vector<wire::Mention>>> findings_;  // by call or request
};

}  // namespace mpid::check
