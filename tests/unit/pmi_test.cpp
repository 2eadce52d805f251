#include "libmpi/bootstrap/pmi.hpp"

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

}  // namespace mpid::bootstrap
