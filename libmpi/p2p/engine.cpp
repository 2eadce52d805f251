#include "libmpi/p2p/engine.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>

#include "libmpi/bootstrap/exit_status.hpp"
#include "libmpi/p2p/gpu_reads.hpp"
#include "libmpi/p2p/helper.hpp"
#include "libmpi/p2p/losses.hpp"
#include "libmpi/support/current_call.hpp"
#include "libmpi/support/tuning.hpp"
#include "libmpi/transport/fabric.hpp"

namespace mpid::p2p {
namespace {

[[noreturn]] void end_job_for_bad_frame(transport::ProcessIndex process, const FrameHeader& header, BadFrame why) {
  const std::string reason =
      fmt::format("rank {} has sent a frame of kind {} that cannot be right: {}. Its memory may have been overwritten",
                  engine.networks->directory().id_of(process).rank, static_cast<int>(header.kind), why.fault);
  engine.launcher->end_job(wire::Abort{bootstrap::ended_by_mpid_status, reason});
}

}  // namespace

Result<void> Engine::start() {
  tune_for_this_machine();
  const wire::Welcome& welcome = launcher->welcome;
  settings = {.initial_credit_bytes = Credit::initial_bytes(welcome.node_of_rank.size(), welcome.eager_limit_bytes),
              .scant_credit_bytes = Credit::scant_bytes(welcome.node_of_rank.size()),
              .allowance_bytes = Credit::allowance_bytes(welcome.node_of_rank.size(), welcome.eager_limit_bytes),
              .eager_limit_bytes = welcome.eager_limit_bytes,
              .max_eager_bytes = max_eager_limit_bytes,
              .crowded = welcome.crowded,
              .on_bad_frame = end_job_for_bad_frame};
  const auto sink_of = [](transport::ProcessIndex process) -> transport::FrameSink& { return engine.peer(process); };
  transport::note_background_work = [](bool has_some) { has_some ? helper.add_work() : helper.remove_work(); };
  Result<std::unique_ptr<transport::Networks>> opened = transport::Networks::open(*launcher, sink_of);
  if (!opened) return opened.error();
  networks = opened->release();
  vitals = &networks->own_vitals();
  return {};
}

void Engine::tick(std::int64_t now_ns) const {
  networks->tick(now_ns);
  unmap_idle_gpu_memory(now_ns);
  if (on_tick != nullptr) on_tick(now_ns);
}

Peer& Engine::add_peer(transport::ProcessIndex process) {
  if (process >= peer_slots_) {
    // Unlike `new`, calloc leaves the pages of a large table untouched, so only those that hold a peer take memory.
    const transport::ProcessIndex slots = std::max(networks->directory().size(), 2 * peer_slots_);
    auto** grown = static_cast<Peer**>(std::calloc(slots, sizeof(void*)));
    if (grown == nullptr) throw std::bad_alloc{};
    std::copy_n(peers_, peer_slots_, grown);
    std::free(static_cast<void*>(std::exchange(peers_, grown)));
    peer_slots_ = slots;
  }
  peers_[process] = new Peer{process, networks->connect(process), *this};
  if (settings.scant_credit_bytes != 0 && !networks->directory().is_foreign(process)) {
    peers_[process]->start_with_scant_credit();
  }
  if (networks->shares_memory(process)) {
    const bool is_own = process == launcher->welcome.rank;
    peers_[process]->share_gpu_memory(is_own ? memory::Reader::this_process : memory::Reader::neighbour);
  }
  if (is_lost(process)) {
    peers_[process]->lose();
  }
  return *peers_[process];
}

void Engine::for_each_peer(FunctionRef<void(Peer&)> visit) const {
  for (transport::ProcessIndex process = 0; process < peer_slots_; ++process) {
    if (peers_[process] != nullptr) visit(*peers_[process]);
  }
}

// No request refers to such a peer: a request holds its communicator, and that holds the process.
void Engine::forget_departed_peers() {
  networks->forget_departed([this](transport::ProcessIndex process) {
    if (!peer(process).is_idle()) return false;
    delete std::exchange(peers_[process], nullptr);
    return true;
  });
}

}  // namespace mpid::p2p
