#include "libmpi/bootstrap/pmix.hpp"

#include <pmix.h>
#include <sys/eventfd.h>

#include <atomic>
#include <cstdlib>
#include <map>
#include <optional>

#include "libmpi/bootstrap/foreign.hpp"
#include "libmpi/support/blocked_signals.hpp"
#include "mpid/base/shared_library.hpp"

namespace mpid::bootstrap {
namespace {

struct PmixCalls {
  SharedLibrary library{"libpmix.so.2"};
  MPID_IMPORT(PMIx_Init);
  MPID_IMPORT(PMIx_Finalize);
  MPID_IMPORT(PMIx_Abort);
  MPID_IMPORT(PMIx_Put);
  MPID_IMPORT(PMIx_Commit);
  MPID_IMPORT(PMIx_Get);
  MPID_IMPORT(PMIx_Fence);
  MPID_IMPORT(PMIx_Fence_nb);
  MPID_IMPORT(PMIx_Error_string);
};

// The library's helpers for its structures are macros in one version and functions in the next, so none is used.
class PmixClient final : public KeyValueSpace, private PmixCalls {
 public:
  Result<ForeignWorld> start() {
    if (const Result<void> loaded = library.status(); !loaded)
      return loaded.error().context("the launcher speaks PMIx, and OpenPMIx cannot be loaded");
    if (!event_) return errno_error("eventfd");
    const BlockedSignals for_its_thread;
    if (Result<void> started = check(PMIx_Init(&self_, nullptr, 0), "PMIx_Init"); !started) return started.error();
    const std::uint32_t size = number_of(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE).value_or(0);
    if (self_.rank >= size || size > max_foreign_ranks)
      return make_error("PMIx has rank {} in a job of {}", self_.rank, size);
    ForeignWorld world{.rank = self_.rank, .app_number = number_of(self_.rank, PMIX_APPNUM).value_or(0)};
    std::map<std::string, std::uint32_t> nodes;
    for (std::uint32_t rank = 0; rank < size; ++rank)
      world.node_of_rank.push_back(nodes.try_emplace(node_of(rank), nodes.size()).first->second);
    return world;
  }

  Result<void> put(std::string_view key, std::string_view value) override {
    std::string text{value};
    pmix_value_t typed{.type = PMIX_STRING};
    typed.data.string = text.data();
    has_put_ = true;
    return check(PMIx_Put(PMIX_GLOBAL, std::string{key}.c_str(), &typed), "PMIx_Put");
  }

  Result<std::string> get(std::uint32_t from_rank, std::string_view key) override {
    const Value value = find(from_rank, std::string{key}.c_str());
    if (!value || value->type != PMIX_STRING) return make_error("PMIx has no {}", key);
    return std::string{value->data.string};
  }

  Result<void> barrier() override {
    const bool collects = std::exchange(has_put_, false);
    if (Result<void> committed = collects ? check(PMIx_Commit(), "PMIx_Commit") : Result<void>{}; !committed)
      return committed;
    return check(PMIx_Fence(nullptr, 0, &collect_, 1), "PMIx_Fence");
  }

  // The callback comes on the library's thread.
  Result<void> enter_barrier() override {
    const auto leave = [](pmix_status_t status, void* client) {
      static_cast<PmixClient*>(client)->fence_status_ = status;
      ::eventfd_write(static_cast<PmixClient*>(client)->event_.get(), 1);
    };
    const pmix_status_t status = PMIx_Fence_nb(nullptr, 0, &collect_, 1, leave, this);
    if (status != PMIX_SUCCESS) leave(status, this);
    return {};
  }

  Result<bool> has_left_barrier() override {
    if (eventfd_t count = 0; ::eventfd_read(event_.get(), &count) < 0) return false;
    const Result<void> left = check(fence_status_, "PMIx_Fence");
    return left ? Result<bool>{true} : left.error();
  }

  int socket() const override { return event_.get(); }
  Result<void> finalize() override { return check(PMIx_Finalize(nullptr, 0), "PMIx_Finalize"); }
  void abort(int status) override { PMIx_Abort(status, "", nullptr, 0); }

 private:
  struct Release {
    void operator()(pmix_value_t* value) const {
      if (value->type == PMIX_STRING) std::free(value->data.string);
      std::free(value);
    }
  };
  using Value = std::unique_ptr<pmix_value_t, Release>;

  // A launcher need not have the standard keys, and its server would wait for those that it lacks.
  Value find(pmix_rank_t rank, const char* key) const {
    pmix_proc_t process = self_;
    process.rank = rank;
    pmix_info_t only_here{.key = PMIX_OPTIONAL, .value = {.type = PMIX_BOOL}};
    only_here.value.data.flag = true;
    const bool is_ours = std::string_view{key}.starts_with("mpid-");
    pmix_value_t* value = nullptr;
    return Value{PMIx_Get(&process, key, &only_here, is_ours ? 0 : 1, &value) == PMIX_SUCCESS ? value : nullptr};
  }

  std::optional<std::uint32_t> number_of(pmix_rank_t rank, const char* key) const {
    const Value value = find(rank, key);
    return value && (value->type == PMIX_UINT32 || value->type == PMIX_INT) ? std::optional{value->data.uint32}
                                                                            : std::nullopt;
  }

  // A rank whose node is not known counts as a node, which is slow but right.
  std::string node_of(pmix_rank_t rank) const {
    if (const std::optional<std::uint32_t> number = number_of(rank, PMIX_NODEID)) return std::to_string(*number);
    const Value name = find(rank, PMIX_HOSTNAME);
    return name && name->type == PMIX_STRING ? name->data.string : fmt::format("that of rank {}", rank);
  }

  Result<void> check(pmix_status_t status, const char* call) const {
    if (status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED) return {};
    return make_error("{}: {}", call, PMIx_Error_string(status));
  }

  // Every fence collects. Slurm 22.05 has another algorithm for those that do not, which was seen to let one node go
  // before the others had come.
  const pmix_info_t collect_{.key = PMIX_COLLECT_DATA, .value = {.type = PMIX_BOOL, .data = {.flag = true}}};
  pmix_proc_t self_{};
  Fd event_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::atomic<pmix_status_t> fence_status_ = PMIX_SUCCESS;
  bool has_put_ = false;
};

}  // namespace

bool has_foreign_pmix_server() {
  const char* name_space = std::getenv("PMIX_NAMESPACE");
  return name_space != nullptr && !std::string_view{name_space}.starts_with("mpid-");
}

Result<std::unique_ptr<Launcher>> join_pmix_launcher() {
  auto client = std::make_unique<PmixClient>();
  Result<ForeignWorld> world = client->start();
  if (!world) return world.error();
  return join_foreign_world(std::move(client), std::move(*world));
}

}  // namespace mpid::bootstrap
