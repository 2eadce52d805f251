// The cluster's key file.
#include <sys/stat.h>

#include "mpid/daemon/mesh/keys.hpp"
#include "mpid/event/tls.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace mpid {

std::vector<std::string> examples() {
  const std::string key(2 * tls_key_bytes, 'a');
  return {key + "\n", fmt::format("# old\r\n{0}  # until May\r\n\r\n{0}", key)};
}

void try_input(std::string_view input) {
  const Fd file = file_with(input);
  ::fchmod(file.get(), 0600);
  const Result<std::vector<std::string>> keys = read_cluster_keys(fmt::format("/proc/self/fd/{}", file.get()));
  if (!accepted(keys)) return expect(keys.error().message().find("aaaaaaaa") == std::string::npos, "no key is shown");
  expect(!keys->empty() && keys->size() <= max_cluster_keys, "the count of keys is within its limits");
  for (const std::string& key : *keys) expect(key.size() == tls_key_bytes, "a key is whole");
}

}  // namespace mpid
