#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "mpictl/options.hpp"
#include "mpid/base/fd.hpp"
#include "mpid/base/text.hpp"
#include "mpid/event/blocking_io.hpp"
#include "mpid/event/tls.hpp"

namespace mpid {
namespace {

Result<void> write_key(const Fd& file) {
  std::array<unsigned char, tls_key_bytes> key{};
  if (::getrandom(key.data(), key.size(), 0) < 0) return errno_error("getrandom");
  std::string line;
  for (const unsigned char byte : key) line += fmt::format("{:02x}", byte);
  if (Result<void> written = write_blocking(file.get(), line + '\n'); !written) return written;
  if (::fchmod(file.get(), 0600) < 0 || ::fsync(file.get()) < 0) return errno_error("save");
  return {};
}

Result<int> run(Arguments arguments) {
  std::string path;
  Options options{"mpictl keygen FILE",
                  "Writes a new cluster key to a new file that only you can read. Every node needs the same key.",
                  "Example:\n  mpictl keygen /etc/mpid/cluster.key"};
  options.positional("FILE", path, "it must not exist");
  if (Result<void> parsed = options.parse(arguments); !parsed) return parsed.error();

  const Fd file{::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
  if (!file && errno == EEXIST) {
    return make_error("{} exists; to change keys, make the new one in another file and append that", printable(path));
  }
  if (!file) return errno_error("{}", printable(path));
  if (Result<void> written = write_key(file); !written) {
    ::unlink(path.c_str());
    return written.error().context("{}", printable(path));
  }
  return 0;
}

const Command keygen{"keygen", "Make a cluster key", run};

}  // namespace
}  // namespace mpid
