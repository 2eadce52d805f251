#include "libmpi/bootstrap/foreign.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "libmpi/bootstrap/exit_status.hpp"
#include "libmpi/bootstrap/lifeline.hpp"
#include "libmpi/bootstrap/singleton.hpp"
#include "libmpi/support/mailbox.hpp"
#include "libmpi/support/mapping.hpp"
#include "mpid/base/board.hpp"
#include "mpid/base/own_address.hpp"

namespace mpid::bootstrap {
namespace {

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

// The kernel's initial user and pid namespaces have fixed inode numbers.
bool is_in_container() {
  const auto is_other_than = [](const char* path, ino_t first) {
    struct stat status{};
    return ::stat(path, &status) < 0 || status.st_ino != first;
  };
  return is_other_than("/proc/self/ns/user", 0xeffffffd) || is_other_than("/proc/self/ns/pid", 0xeffffffc);
}

class ForeignLauncher final : public Unsupervised {
 public:
  explicit ForeignLauncher(std::unique_ptr<KeyValueSpace> space) : space_(std::move(space)) {}

  void join(ForeignWorld world) {
    welcome.rank = world.rank;
    welcome.app_number = world.app_number;
    welcome.node_of_rank = std::move(world.node_of_rank);
    const std::vector<std::uint32_t>& nodes = welcome.node_of_rank;
    welcome.universe_size = static_cast<std::uint32_t>(nodes.size());
    first_on_node_ = static_cast<std::uint32_t>(std::ranges::find(nodes, nodes[welcome.rank]) - nodes.begin());
    const auto local_size = static_cast<std::uint32_t>(std::ranges::count(nodes, nodes[welcome.rank]));
    if (local_size > max_ranks_per_node) must(Result<void>{make_error("a node has over {} ranks", max_ranks_per_node)});
    welcome.crowded = local_size > ::sysconf(_SC_NPROCESSORS_ONLN);
    welcome.supervisor_pid = static_cast<std::uint32_t>(::getppid());
    if (local_size < nodes.size()) welcome.address = address_for_other_nodes(welcome.node_name);

    put_own("lifeline", lifeline_.listen(welcome.address));
    offer_world_and_memory(local_size);
    must(space_->barrier());
    watch_next_rank();
    take_world_and_memory();
    must(space_->barrier());  // so that no rank ends before it is watched, or before its memory has been opened
  }

  int socket() const override { return released ? -1 : space_->socket(); }

  void read_mail() override {
    lifeline_.check();
    if (!must(space_->has_left_barrier()) || !finalizing) return;
    lifeline_.let_go_after_finalize();
    must(space_->finalize());
    released = true;
  }

  void publish_endpoint(std::string content) override {
    put_own("endpoint", to_hex(content));
    must(space_->barrier());
  }

  void find_endpoint(std::uint32_t rank) override {
    if (released)
      must(Result<void>{make_error("the launcher gives no address, as of rank {}, after MPI_Finalize", rank)});
    on_endpoint({rank, from_hex(get_from(rank, "endpoint"))});
  }

  void finalize() override { must(space_->enter_barrier()); }

 private:
  template <class T>
  T must(Result<T> result) {
    if (!result) end_job(wire::Abort{ended_by_mpid_status, result.error().context("PMI").message()});
    if constexpr (!std::is_void_v<T>) return std::move(*result);
  }

  void put_own(std::string_view what, std::string_view value) {
    must(space_->put(fmt::format("mpid-{}-{}", what, welcome.rank), value));
  }
  std::string get_from(std::uint32_t rank, std::string_view what) {
    return must(space_->get(rank, fmt::format("mpid-{}-{}", what, rank)));
  }

  void watch_next_rank() {
    const auto next = static_cast<std::uint32_t>((welcome.rank + 1) % welcome.node_of_rank.size());
    if (next == welcome.rank) return;
    lifeline_.watch(get_from(next, "lifeline"), welcome.progress != Progress::off,
                    [this, next](const char* how) { end_job(wire::LinkFailed{welcome.world, next, how}); });
  }

  // Rank 0 chooses the world's id, and the first rank of each node creates the node's shared memory.
  void offer_world_and_memory(std::uint32_t local_size) {
    if (welcome.rank == 0) {
      put_own("world", std::to_string(welcome.world));
      put_own("contained", is_in_container() ? "yes" : "no");
    }
    if (welcome.rank != first_on_node_) return;
    memory_ = SharedFile::create();
    if (::ftruncate(memory_.descriptor(), static_cast<off_t>(segment_bytes(local_size))) < 0 ||
        ::pwrite(memory_.descriptor(), &board_version, sizeof board_version, 0) < 0) {
      must(Result<void>{errno_error("make shared memory")});
    }
    put_own("memory", to_hex({reinterpret_cast<const char*>(&memory_.address()), sizeof(SharedFile::Address)}));
  }

  void take_world_and_memory() {
    welcome.world = std::strtoull(get_from(0, "world").c_str(), nullptr, 10);
    SharedFile::Address address = memory_.address();
    if (welcome.rank != first_on_node_) {
      from_hex(get_from(first_on_node_, "memory")).copy(reinterpret_cast<char*>(&address), sizeof address);
      memory_ = SharedFile::open(address);
    }
    if (get_from(0, "contained") == "yes") mail_memory(address);
    segment.reset(::fcntl(memory_.descriptor(), F_DUPFD_CLOEXEC, 0));
    if (!segment)
      must(Result<void>{Error{"the shared memory of this node's first rank cannot be opened through /proc"}});
  }

  // Passes the memfd over unix sockets. That takes two barriers of the whole job, so only jobs in containers do it.
  void mail_memory(const SharedFile::Address& address) {
    bool has_gathered = false;
    pass_by_mail(memory_, address, [&](MailboxName own) {
      const bool gathers = !std::exchange(has_gathered, true);
      if (gathers) put_own("mailbox", std::to_string(own));
      must(space_->barrier());
      std::vector<MailboxName> names;
      for (std::uint32_t rank = 0; gathers && welcome.rank == first_on_node_ && rank < welcome.node_of_rank.size();
           ++rank) {
        if (welcome.node_of_rank[rank] != welcome.node_of_rank[welcome.rank]) continue;
        names.push_back(std::strtoull(get_from(rank, "mailbox").c_str(), nullptr, 10));
      }
      return names;
    });
  }

  void before_exit(int status) override {
    lifeline_.let_go_after_report(status);
    if (!released) space_->abort(status);
  }

  std::unique_ptr<KeyValueSpace> space_;
  std::uint32_t first_on_node_ = 0;
  SharedFile memory_;
  Lifeline lifeline_;
};

}  // namespace

Result<std::unique_ptr<Launcher>> join_foreign_world(std::unique_ptr<KeyValueSpace> space, ForeignWorld world) {
  auto launcher = std::make_unique<ForeignLauncher>(std::move(space));
  if (const Result<void> filled = launcher->fill_welcome(); !filled) return filled.error();
  launcher->join(std::move(world));
  return std::unique_ptr<Launcher>{std::move(launcher)};
}

}  // namespace mpid::bootstrap
