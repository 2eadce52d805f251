#include "libmpi/bootstrap/pmi.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <numeric>
#include <tuple>

#include "libmpi/bootstrap/environment.hpp"
#include "libmpi/bootstrap/exit_status.hpp"
#include "libmpi/bootstrap/pmi_connection.hpp"
#include "libmpi/bootstrap/singleton.hpp"
#include "libmpi/support/mailbox.hpp"
#include "libmpi/support/mapping.hpp"
#include "mpid/base/board.hpp"
#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"

namespace mpid::bootstrap {
namespace {

constexpr std::uint64_t max_ranks = 1 << 20;

std::string to_hex(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return text;
}

std::string from_hex(std::string_view text) {
  std::string bytes(text.size() / 2, '\0');
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    std::from_chars(&text[2 * i], &text[2 * i] + 2, reinterpret_cast<unsigned char&>(bytes[i]), 16);
  }
  return bytes;
}

// Empty for an address that other nodes cannot use.
std::string routable(const sockaddr* address) {
  char text[INET6_ADDRSTRLEN] = "";
  if (address != nullptr) ::getnameinfo(address, sizeof(sockaddr_in6), text, sizeof text, nullptr, 0, NI_NUMERICHOST);
  const std::string_view found = text;
  return found.starts_with("127.") || found == "::1" || found.starts_with("fe80:") ? "" : text;
}

// The address of the node's name, or else that of the first interface that is up.
std::string address_for_other_nodes(const std::string& node_name) {
  std::string address;
  if (addrinfo* all = nullptr; ::getaddrinfo(node_name.c_str(), nullptr, nullptr, &all) == 0) {
    for (const addrinfo* each = all; each != nullptr && address.empty(); each = each->ai_next)
      address = routable(each->ai_addr);
    ::freeaddrinfo(all);
  }
  if (ifaddrs* all = nullptr; address.empty() && ::getifaddrs(&all) == 0) {
    for (const ifaddrs* each = all; each != nullptr && address.empty(); each = each->ifa_next) {
      if ((each->ifa_flags & IFF_RUNNING) != 0) address = routable(each->ifa_addr);
    }
    ::freeifaddrs(all);
  }
  return address.empty() ? "127.0.0.1" : address;
}

// The kernel's initial user and pid namespaces have fixed inode numbers.
bool is_in_container() {
  const auto is_other_than = [](const char* path, ino_t first) {
    struct stat status{};
    return ::stat(path, &status) < 0 || status.st_ino != first;
  };
  return is_other_than("/proc/self/ns/user", 0xeffffffd) || is_other_than("/proc/self/ns/pid", 0xeffffffc);
}

class PmiLauncher final : public Unsupervised {
 public:
  explicit PmiLauncher(PmiConnection connection) : pmi_(std::move(connection)) {}

  void join(std::uint32_t rank, std::uint32_t size) {
    welcome.rank = rank;
    welcome.universe_size = size;
    const Result<std::string> app_number = pmi_.ask("cmd=get_appnum", "appnum");
    if (app_number) welcome.app_number = static_cast<std::uint32_t>(std::max(std::atoi(app_number->c_str()), 0));
    const Result<std::string> mapping = pmi_.get("PMI_process_mapping");
    welcome.node_of_rank = nodes_in_mapping(mapping ? *mapping : "", size);

    const std::vector<std::uint32_t>& nodes = welcome.node_of_rank;
    const auto local_size = static_cast<std::uint32_t>(std::count(nodes.begin(), nodes.end(), nodes[rank]));
    if (local_size > max_ranks_per_node) must(Result<void>{make_error("a node has over {} ranks", max_ranks_per_node)});
    welcome.crowded = local_size > ::sysconf(_SC_NPROCESSORS_ONLN);
    welcome.supervisor_pid = static_cast<std::uint32_t>(::getppid());
    if (local_size < size) welcome.address = address_for_other_nodes(welcome.node_name);
    share_world_and_memory(std::find(nodes.begin(), nodes.end(), nodes[rank]) - nodes.begin() == rank, local_size);
  }

  int socket() const override { return released ? -1 : pmi_.socket(); }

  void read_mail() override {
    if (!must(pmi_.has_left_barrier()) || !finalizing) return;
    must(pmi_.ask("cmd=finalize"));
    released = true;
  }

  void publish_endpoint(std::string content) override {
    must(pmi_.put(fmt::format("mpid-endpoint-{}", welcome.rank), to_hex(content)));
    must(pmi_.barrier());
  }

  void find_endpoint(std::uint32_t rank) override {
    if (released)
      must(Result<void>{make_error("the launcher gives no address, as of rank {}, after MPI_Finalize", rank)});
    on_endpoint({rank, from_hex(must(pmi_.get(fmt::format("mpid-endpoint-{}", rank))))});
  }

  void finalize() override { must(pmi_.enter_barrier()); }

 private:
  template <class T>
  T must(Result<T> result) {
    if (!result) end_job(wire::Abort{ended_by_mpid_status, result.error().context("PMI").message()});
    if constexpr (!std::is_void_v<T>) return std::move(*result);
  }

  // Rank 0 chooses the world's id, and the first rank of each node creates the node's shared memory.
  void share_world_and_memory(bool first_on_node, std::uint32_t local_size) {
    const std::string memory_key = fmt::format("mpid-memory-{}", welcome.node_of_rank[welcome.rank]);
    if (welcome.rank == 0) {
      must(pmi_.put("mpid-world", std::to_string(welcome.world)));
      must(pmi_.put("mpid-contained", is_in_container() ? "yes" : "no"));
    }
    if (first_on_node) {
      memory_ = SharedFile::create();
      if (::ftruncate(memory_.descriptor(), static_cast<off_t>(segment_bytes(local_size))) < 0 ||
          ::pwrite(memory_.descriptor(), &board_version, sizeof board_version, 0) < 0) {
        must(Result<void>{errno_error("make shared memory")});
      }
      must(pmi_.put(memory_key,
                    to_hex({reinterpret_cast<const char*>(&memory_.address()), sizeof(SharedFile::Address)})));
    }
    must(pmi_.barrier());
    welcome.world = std::strtoull(must(pmi_.get("mpid-world")).c_str(), nullptr, 10);
    SharedFile::Address address = memory_.address();
    if (!first_on_node) {
      from_hex(must(pmi_.get(memory_key))).copy(reinterpret_cast<char*>(&address), sizeof address);
      memory_ = SharedFile::open(address);
    }
    if (must(pmi_.get("mpid-contained")) == "yes") mail_memory(first_on_node, address);
    segment.reset(::fcntl(memory_.descriptor(), F_DUPFD_CLOEXEC, 0));
    if (!segment)
      must(Result<void>{Error{"the shared memory of this node's first rank cannot be opened through /proc"}});
  }

  // Passes the memfd over unix sockets. That takes two barriers of the whole job, so only jobs in containers do it.
  void mail_memory(bool first_on_node, const SharedFile::Address& address) {
    const auto key_of = [](std::size_t rank) { return fmt::format("mpid-mailbox-{}", rank); };
    bool has_gathered = false;
    pass_by_mail(memory_, address, [&](MailboxName own) {
      const bool gathers = !std::exchange(has_gathered, true);
      if (gathers) must(pmi_.put(key_of(welcome.rank), std::to_string(own)));
      must(pmi_.barrier());
      std::vector<MailboxName> names;
      for (std::size_t rank = 0; gathers && first_on_node && rank < welcome.node_of_rank.size(); ++rank) {
        if (welcome.node_of_rank[rank] != welcome.node_of_rank[welcome.rank]) continue;
        names.push_back(std::strtoull(must(pmi_.get(key_of(rank))).c_str(), nullptr, 10));
      }
      return names;
    });
  }

  void before_exit(int status) override { std::ignore = pmi_.send(fmt::format("cmd=abort exitcode={}", status)); }

  PmiConnection pmi_;
  SharedFile memory_;
};

}  // namespace

std::vector<std::uint32_t> nodes_in_mapping(std::string_view mapping, std::uint32_t ranks) {
  const std::vector<std::string_view> words = split(mapping, "(),");
  std::vector<std::uint64_t> numbers;
  for (std::size_t i = 1; i < words.size() && words[0] == "vector"; ++i) {
    if (const Result<std::uint64_t> number = parse_number(words[i], i % 3 == 1 ? 0 : 1, max_ranks))
      numbers.push_back(*number);
  }
  std::vector<std::uint32_t> nodes;
  if (numbers.empty() || numbers.size() != words.size() - 1 || numbers.size() % 3 != 0) {
    nodes.resize(ranks);
    std::iota(nodes.begin(), nodes.end(), 0);
  }
  for (std::size_t at = 0; nodes.size() < ranks; at = (at + 3) % numbers.size()) {
    for (std::uint64_t i = 0; i < numbers[at + 1] * numbers[at + 2] && nodes.size() < ranks; ++i) {
      nodes.push_back(static_cast<std::uint32_t>(numbers[at] + i / numbers[at + 2]));
    }
  }
  return nodes;
}

// The supervisor removes all PMI and PMIx variables that it inherits, and marks those that it sets. So an unmarked one
// comes from another launcher.
bool is_under_inner_launcher() {
  const char* name_space = std::getenv("PMIX_NAMESPACE");
  if (name_space != nullptr && !std::string_view{name_space}.starts_with("mpid-")) return true;
  if (std::getenv("PMI_ID") != nullptr) return true;
  const Result<std::uint64_t> socket = number_in("PMI_FD", 0, INT32_MAX);
  struct stat status{};
  if (!socket || ::fstat(static_cast<int>(*socket), &status) < 0 || !S_ISSOCK(status.st_mode)) return false;
  const Result<std::uint64_t> supervisors = number_in("PMI_MPID_SOCKET");
  return !supervisors || *supervisors != status.st_ino;
}

Result<std::unique_ptr<Launcher>> join_pmi_launcher() {
  const Result<std::uint64_t> socket = number_in("PMI_FD", 0, INT32_MAX);
  const Result<std::uint64_t> size = number_in("PMI_SIZE", 1, max_ranks);
  if (!socket || !size) return (socket ? size : socket).error();
  const Result<std::uint64_t> rank = number_in("PMI_RANK", 0, *size - 1);
  if (!rank) return rank.error();
  Result<PmiConnection> connection = PmiConnection::open(static_cast<int>(*socket));
  if (!connection) return connection.error().context("cannot reach the launcher that PMI_FD names");

  auto launcher = std::make_unique<PmiLauncher>(std::move(*connection));
  if (const Result<void> filled = launcher->fill_welcome(); !filled) return filled.error();
  launcher->join(static_cast<std::uint32_t>(*rank), static_cast<std::uint32_t>(*size));
  return std::unique_ptr<Launcher>{std::move(launcher)};
}

}  // namespace mpid::bootstrap
