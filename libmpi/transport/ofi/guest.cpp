#include "libmpi/transport/ofi/guest.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>

#include "libmpi/transport/ofi/work.hpp"
#include "mpid/base/fd.hpp"
#include "mpid/base/result.hpp"

namespace mpid::transport::ofi {
namespace {

bool has_userfaultfd() { return static_cast<bool>(Fd{static_cast<int>(::syscall(SYS_userfaultfd, 0))}); }

}  // namespace

ProviderDefaults::ProviderDefaults(const wire::Welcome& welcome) {
  offer("FI_UNIVERSE_SIZE", std::to_string(welcome.node_of_rank.size()));
  // A provider's cache of registrations would otherwise learn of unmapped memory by patching the C library.
  offer("FI_MR_CACHE_MONITOR", has_userfaultfd() ? "userfaultfd" : "disabled");
  // ofi_rxm would keep 64 MiB of buffers posted on tcp.
  offer("FI_OFI_RXM_MSG_RX_SIZE", "128");
  // Before 1.18, tcp is under ofi_rxm, which clears 2,048 buffers. On tcp alone a message need not fit into one.
  if (welcome.ofi_provider == "tcp") {
    offer("FI_OFI_RXM_BUFFER_SIZE", "1024");
    offer("FI_OFI_RXM_EAGER_LIMIT", std::to_string(buffer_bytes));
  }
  // With its own shared memory, efa has no descriptor to sleep on.
  offer("FI_EFA_ENABLE_SHM_TRANSFER", "0");
  // cxi would otherwise fail once the device has no room for more unexpected messages.
  offer("FI_CXI_RX_MATCH_MODE", "hybrid");
  // Omni-Path keeps jobs apart by a key that all ranks must share.
  const std::string key = fmt::format("{:016x}", welcome.world);
  offer("FI_OPX_UUID", key + key);
  offer("FI_PSM2_UUID", fmt::format("{0:.8}-{1:.4}-{1:.4}-{1:.4}-{2}", key, key.substr(8), key.substr(4)));
}

ProviderDefaults::~ProviderDefaults() {
  for (const char* name : added_) ::unsetenv(name);
}

void ProviderDefaults::offer(const char* name, const std::string& value) {
  if (std::getenv(name) == nullptr && ::setenv(name, value.c_str(), 0) == 0) added_.push_back(name);
}

KeptSignalHandlers::KeptSignalHandlers() {
  for (std::size_t index = 0; index < signals.size(); ++index) ::sigaction(signals[index], nullptr, &actions_[index]);
}

KeptSignalHandlers::~KeptSignalHandlers() {
  for (std::size_t index = 0; index < signals.size(); ++index) ::sigaction(signals[index], &actions_[index], nullptr);
}

}  // namespace mpid::transport::ofi
