#include "mpid/supervisor/lead/streams/labeller.hpp"

namespace mpid {

std::string Labeller::label(const std::string& label, std::string_view text) {
  std::string labelled;
  if (label != last_label_ && last_byte_ != '\n') {
    if (last_byte_ != '\r') labelled += '\n';
    last_byte_ = '\n';
  }
  last_label_ = label;
  for (const char byte : text) {
    if (last_byte_ == '\n' || (last_byte_ == '\r' && byte != '\n' && byte != '\r')) labelled += label;
    labelled += byte;
    last_byte_ = byte;
  }
  return labelled;
}

}  // namespace mpid
