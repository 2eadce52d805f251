#pragma once

#include <string>
#include <string_view>

namespace mpid {

// Starts each line of one destination with the label of the rank that wrote it.
class Labeller {
 public:
  // A line that another rank has left open is ended first, so that no text stands behind the wrong label.
  std::string label(const std::string& label, std::string_view text);

 private:
  std::string last_label_;
  char last_byte_ = '\n';
};

}  // namespace mpid
