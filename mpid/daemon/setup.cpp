#include "mpid/daemon/setup.hpp"

#include <utility>

#include "mpid/daemon/mesh/keys.hpp"

namespace mpid {

Result<Setup> Setup::load(const std::string& path) {
  Result<Configuration> configuration = load_configuration(path);
  if (!configuration) return configuration.error();
  const NodeSettings& settings = configuration->settings.node;
  if (settings.nodes.size() <= 1) return Setup{std::move(*configuration)};
  Result<std::vector<std::string>> keys = read_cluster_keys(settings.key_file);
  if (!keys) return keys.error();
  return Setup{std::move(*configuration), std::move(*keys)};
}

}  // namespace mpid
