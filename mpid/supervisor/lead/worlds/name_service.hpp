#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "mpid/base/result.hpp"
#include "mpid/protocol/link.pb.h"

namespace mpid {

// What the job's ranks have published with MPI_Publish_name.
class NameService {
 public:
  static constexpr std::size_t max_names = 65536;
  static constexpr std::size_t max_text_bytes = 4096;

  Result<std::string> answer(const protocol::NameQuestion& question);

 private:
  std::map<std::string, std::string> ports_;
};

}  // namespace mpid
