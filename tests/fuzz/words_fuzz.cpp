// Sizes, durations, patterns and names, as they stand on a command line.
#include "libmpi/dynamic/port_name.hpp"
#include "libmpi/support/error.hpp"
#include "mpid/base/quantity.hpp"
#include "mpid/launch/job_id.hpp"
#include "mpid/protocol/array.hpp"
#include "mpid/protocol/daemon.pb.h"
#include "mpid/protocol/output_pattern.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace mpid {

using namespace dynamic;

namespace {

void try_port_name(std::string_view input) {
  try {
    const std::string name = port_name(parse_port_name(input));
    expect(port_name(parse_port_name(name)) == name, "a port's name reads as it was written");
  } catch (const MpiError&) {
    return;
  }
}

}  // namespace

std::vector<std::string> examples() {
  return {"4096",
          "1.5 GB",
          "64KiB",
          "1h30m",
          "01:30:00",
          "7,10-20:5%2",
          "0.25s",
          "out-%j.%r%%",
          "n1-1maq2anj2",
          "caf\xc3\xa9\t",
          port_name({.address = {0xfd}, .port = 20000})};
}

void try_input(std::string_view input) {
  if (const auto size = parse_size(input); accepted(size)) {
    const auto again = parse_size(format_size(*size));
    expect(again && *again == *size && !format_rounded_size(*size).empty(), "a size reads as it was written");
  }
  if (const auto duration = parse_duration(input); accepted(duration)) {
    const auto again = parse_duration(format_duration(*duration));
    expect(again && *again == *duration, "a duration reads as it was written");
  }
  if (const auto number = parse_number(input, 1, 4096); accepted(number)) {
    expect(*number >= 1 && *number <= 4096, "a number is in its range");
  }
  if (const auto array = parse_array(input); accepted(array)) expect(bool{count_tasks(*array)}, "an array is sound");
  accepted(expand_output_pattern(input, "n1-1maq2anj2", 3));
  if (is_job_id(input)) expect(input.find_first_of("/.") == std::string_view::npos, "a job's id is no path");
  JobIds ids{input};
  ids.skip_past(input);
  expect(is_job_id(ids.next()), "any node's name makes an id");
  for (const unsigned char byte : printable(input)) expect(byte >= 0x20 && byte != 0x7f, "no control character");
  try_port_name(input);
}

}  // namespace mpid
