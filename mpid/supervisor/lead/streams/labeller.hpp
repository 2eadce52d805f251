#pragma once

#include <string>
#include <string_view>

#include "mpid/supervisor/common/rank_key.hpp"

namespace mpid {

// Starts each line of one destination with the label of the rank that wrote it.
class Labeller {
 public:
  // A line that another rank has left open is ended first, so that no text stands behind the wrong label.
  std::string label(RankKey writer, const std::string& label, std::string_view text);

 private:
  RankKey last_writer_;
  char last_byte_ = '\n';
};

}  // namespace mpid
