#include "mpid/supervisor/node/pmi/network_advice.hpp"

#include "mpid/base/file.hpp"
#include "mpid/base/text.hpp"
#include "mpid/event/tcp.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_parameter_file_bytes = 1 << 20;

// Open MPI turns TCP off if it is told both what to include and what to exclude.
bool open_mpi_has_a_choice(const Environment& environment) {
  if (environment.get("OMPI_MCA_btl_tcp_if_exclude")) return true;
  const std::string home{environment.get("HOME").value_or("")};
  for (const std::string& path :
       {home + "/.openmpi/mca-params.conf", std::string{"/etc/openmpi/openmpi-mca-params.conf"}}) {
    const Result<std::string> text = read_file(path, max_parameter_file_bytes);
    if (!text) continue;
    for (const std::string_view line : split(*text, "\n")) {
      if (trimmed(line).starts_with("btl_tcp_if_")) return true;
    }
  }
  return false;
}

bool has_rdma_device() {
  const Result<std::vector<std::string>> devices = list_folder("/sys/class/infiniband");
  return devices && !devices->empty();
}

}  // namespace

void advise_on_network(const std::string& address, Environment& environment) {
  const Result<std::string> interface = interface_with(address);
  if (!interface) return;
  const auto suggest = [&](const char* name, const std::string& value) {
    if (!environment.get(name)) environment.set(name, value);
  };
  if (!open_mpi_has_a_choice(environment)) suggest("OMPI_MCA_btl_tcp_if_include", *interface);
  suggest("FI_TCP_IFACE", *interface);
  suggest("FI_SOCKETS_IFACE", *interface);
  suggest("MPIR_CVAR_CH3_INTERFACE_HOSTNAME", address);
  if (!has_rdma_device()) suggest("UCX_NET_DEVICES", *interface);  // which would rule those out
}

}  // namespace mpid
