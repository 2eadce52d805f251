#include "libmpi/dynamic/port_name.hpp"

#include "libmpi/support/error.hpp"
#include "tests/unit/catch.hpp"

namespace mpid::dynamic {
namespace {

std::string with_secret(const std::string& start) { return start + "00ff102030405060708090a0b0c0d0e0"; }

TEST_CASE("a port's name reads back, also as a line of a file") {
  for (const char* start : {"mpid://10.0.0.9:20017/", "mpid://[fd00::5]:65535/"}) {
    const std::string name = with_secret(start);
    CHECK(port_name(parse_port_name(name)) == name);
    CHECK(port_name(parse_port_name(" " + name + "\r\n")) == name);
  }
}

TEST_CASE("anything else is refused as a port's name") {
  for (const char* start : {"", "mpid://", "mpid:///", "mpid://host:1/", "mpid://10.0.0.9/", "mpid://10.0.0.9:65536/",
                            "mpid://10.0.0.9:-1/", "mpid://[fd00::5:1/", "mpid://10.0.0.9:1/0", "http://10.0.0.9:1/"}) {
    CHECK_THROWS_AS(parse_port_name(with_secret(start)), MpiError);
  }
  CHECK_THROWS_AS(parse_port_name("mpid://10.0.0.9:1/00ff"), MpiError);
}

}  // namespace
}  // namespace mpid::dynamic
