// Where each of the program's handles was made, for those that are left at MPI_Finalize.
#pragma once

#include <vector>

#include "libmpi/check/finding.hpp"

namespace mpid::check {

class Handles {
 public:
  void end(const watch::Call& call);

  // A request or a message that is left is a finding. Other handles are counted in the Recording.
  void check_at_end() const;

 private:
  struct Origin {
    const Object* object = nullptr;
    watch::SiteIndex site = 0;
  };
  std::vector<Origin> origins_;  // by handle
};

}  // namespace mpid::check
