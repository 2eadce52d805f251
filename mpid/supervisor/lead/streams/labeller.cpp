#include "mpid/supervisor/lead/streams/labeller.hpp"

namespace mpid {

std::string Labeller::label(RankKey writer, const std::string& label, std::string_view text) {
  std::string labelled;
  if (writer != last_writer_ && last_byte_ != '\n') {
    if (last_byte_ != '\r') labelled += '\n';
    last_byte_ = '\n';
  }
  last_writer_ = writer;
  for (const char byte : text) {
    if (last_byte_ == '\n' || (last_byte_ == '\r' && byte != '\n' && byte != '\r')) labelled += label;
    labelled += byte;
    last_byte_ = byte;
  }
  return labelled;
}

}  // namespace mpid
