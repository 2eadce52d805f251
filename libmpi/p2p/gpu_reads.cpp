#include "libmpi/p2p/gpu_reads.hpp"

#include <deque>
#include <optional>

#include "libmpi/memory/gpu.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::p2p {
namespace {

// The driver wakes nobody, so this runs again and again while a read is under way.
class Reads final : public Task {
 public:
  struct Read {
    memory::Gpu& gpu;
    memory::cuda::Event end;
    Request& request;
    std::function<void()> done;
  };

  void add(Read read) {
    under_way_.push_back(std::move(read));
    schedule();
  }

  std::optional<BackgroundWork> unmapping;  // so that mappings also end while the program computes

 private:
  void run() override {
    while (!under_way_.empty() && has_ended(under_way_.front())) {
      const std::function<void()> done = std::move(under_way_.front().done);
      under_way_.pop_front();
      done();
    }
    if (!under_way_.empty()) schedule();
  }

  static bool has_ended(const Read& read) {
    bool has_passed = true;
    read.request.attempt([&] { has_passed = read.gpu.has_passed(read.end); });
    return has_passed;
  }

  std::deque<Read> under_way_;
};

constinit Reads* reads = nullptr;

}  // namespace

bool start_gpu_read(const Buffer& into, const memory::SharedAddress& from, transport::ProcessIndex owner,
                    Request& request, std::function<void()> done) {
  if (reads == nullptr) reads = new Reads;
  if (!reads->unmapping) reads->unmapping.emplace();
  memory::Gpu* gpu = nullptr;
  try {
    gpu = memory::start_shared_read(into, from, owner);
    if (gpu != nullptr) reads->add({*gpu, gpu->mark(), request, std::move(done)});
    return gpu != nullptr;
  } catch (const MpiError&) {  // staging reports it, if it lasts
    if (gpu != nullptr) gpu->finish_quietly();
    return false;
  }
}

void unmap_idle_gpu_memory(std::int64_t now_ns) {
  if (reads == nullptr || !reads->unmapping) return;
  if (!memory::unmap_unused_since(now_ns - tuning.gpu.idle_mapping_ns)) reads->unmapping.reset();
}

}  // namespace mpid::p2p
