#include "libmpi/bootstrap/pmi.hpp"

#include <sys/socket.h>

#include "libmpi/bootstrap/pmi_connection.hpp"
#include "tests/unit/catch.hpp"

namespace mpid::bootstrap {

using Nodes = std::vector<std::uint32_t>;

TEST_CASE("a process mapping is repeated until every rank has a node") {
  CHECK(nodes_in_mapping("(vector,(0,2,2))", 4) == Nodes{0, 0, 1, 1});
  CHECK(nodes_in_mapping("(vector,(0,1,2),(1,2,1))", 7) == Nodes{0, 0, 1, 2, 0, 0, 1});
  CHECK(nodes_in_mapping("(vector,(0,1048576,1048576))", 2) == Nodes{0, 0});
}

TEST_CASE("with a mapping that makes no sense, each rank counts as a node") {
  const char* mapping = GENERATE("", "(vector)", "(vector,(0,0,0))", "(vector,(0,1))", "(vector,(0,x,1))", "(0,1,3)");
  CHECK(nodes_in_mapping(mapping, 3) == Nodes{0, 1, 2});
}

TEST_CASE("a barrier that the launcher reports as failed is an error") {
  int ends[2];
  REQUIRE(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  const Fd launcher{ends[1]};
  const auto answer = [&](std::string_view lines) {
    REQUIRE(::send(launcher.get(), lines.data(), lines.size(), 0) == std::ssize(lines));
  };
  answer("cmd=response_to_init rc=0\ncmd=my_kvsname rc=0 kvsname=world\ncmd=barrier_out rc=0\ncmd=barrier_out rc=-1\n");
  Result<PmiConnection> connection = PmiConnection::open(ends[0]);
  REQUIRE(connection);
  CHECK(connection->barrier());
  const Result<void> second = connection->barrier();
  REQUIRE(!second);
  CHECK(second.error().message().find("rc=-1") != std::string::npos);
}

}  // namespace mpid::bootstrap
