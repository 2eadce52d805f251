// The lines of PMI-1, as a launcher's answers and as a rank's requests.
#include "libmpi/bootstrap/pmi_connection.hpp"
#include "mpid/supervisor/node/pmi/pmi_text.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace mpid {

using namespace bootstrap;

std::vector<std::string> examples() {
  return {
      "cmd=response_to_init rc=0\ncmd=my_kvsname kvsname=job\ncmd=put_result rc=0\ncmd=barrier_out\n"
      "cmd=get_result rc=0 value=(vector,(0,2,1))\n",
      "cmd=put kvsname=job key=card value=two words"};
}

void try_input(std::string_view input) {
  for (const char* key : {"cmd", "key", "value"}) {
    const std::optional<std::string_view> value = pmi_field(input, key);
    expect(!value || input.find(fmt::format("{}={}", key, *value)) != std::string_view::npos, "a field is in its line");
  }
  SocketWith socket{input};
  Result<PmiConnection> connection = PmiConnection::open(socket.ours.release());
  if (accepted(connection) && accepted(connection->put("key", "value")) && accepted(connection->barrier())) {
    accepted(connection->get(0, "key"));
  }
}

}  // namespace mpid
