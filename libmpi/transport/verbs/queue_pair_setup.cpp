// The states that a queue pair goes through, with the attributes that ibv_modify_qp(3) requires for each.
#include <algorithm>
#include <bit>
#include <cstring>

#include "libmpi/support/random.hpp"
#include "libmpi/transport/verbs/queue_pair.hpp"

namespace mpid::transport::verbs {
namespace {

constexpr int max_read_depth = 16;
constexpr std::uint8_t retries = 6;  // soft-RoCE would take 7 to mean for ever
// A rank that computes leaves its receive queue empty for as long as it likes.
constexpr std::uint8_t retry_for_ever = 7;
constexpr std::uint8_t wait_1280_microseconds = 14;
constexpr std::uint8_t hop_limit = 64;
constexpr std::uint32_t packet_number_mask = (1 << 24) - 1;

std::uint8_t mtu_code(std::uint32_t bytes) {
  return static_cast<std::uint8_t>(IBV_MTU_256 + std::countr_zero(bytes / 256));
}

// Each try lasts 4.096 µs times two to this power, and a device may take twice as long. A lost packet may stall the
// connection for one try, so that is at most a second.
std::uint8_t timeout_code(std::uint64_t timeout_ms) {
  const std::uint64_t units = timeout_ms * 1'000'000 / 4096 / (retries + 1) / 2;
  return static_cast<std::uint8_t>(std::clamp<int>(static_cast<int>(std::bit_width(units)) - 1, 14, 18));
}

bool share_subnet(const Gid& one, const Gid& other) { return std::equal(one.begin(), one.begin() + 8, other.begin()); }

Result<void> modify(ibv_qp* pair, ibv_qp_attr attributes, int mask) {
  return outcome("ibv_modify_qp", library().ibv_modify_qp(pair, &attributes, IBV_QP_STATE | mask));
}

}  // namespace

Result<void> QueuePair::create(std::uint32_t most_mtu_bytes) {
  depth_ = std::min(max_depth, static_cast<std::uint32_t>(device_.limits.max_qp_wr));
  Result<void> has_buffers = device_.receive_buffers.add_sender(depth_);
  if (has_buffers && !device_.send_buffers.has_begun()) has_buffers = device_.send_buffers.grow(device_.domain.get());
  if (!has_buffers) return has_buffers;

  // No query tells how much a device can send inline. Asked for too much, some fail and others grant less.
  for (const std::uint32_t inline_bytes : {max_inline_bytes, 96U, 48U, 0U}) {
    ibv_qp_init_attr wanted{.qp_context = &owner_,
                            .send_cq = device_.sends.queue.get(),
                            .recv_cq = device_.receives.queue.get(),
                            .srq = device_.receive_buffers.queue(),
                            .cap = {.max_send_wr = depth_, .max_send_sge = 1, .max_inline_data = inline_bytes},
                            .qp_type = IBV_QPT_RC};
    pair_.reset(library().ibv_create_qp(device_.domain.get(), &wanted));
    inline_bytes_ = std::min(inline_bytes, wanted.cap.max_inline_data);
    if (pair_) break;
  }
  if (!pair_) return errno_error("ibv_create_qp");

  own_ = {.gid = device_.port.gid,
          .number = pair_->qp_num,
          .lid = device_.port_limits.lid,
          .mtu = static_cast<std::uint8_t>(device_.port_limits.active_mtu),
          .read_depth = static_cast<std::uint8_t>(std::min(max_read_depth, device_.limits.max_qp_rd_atom))};
  if (most_mtu_bytes != 0) own_.mtu = std::min(own_.mtu, mtu_code(most_mtu_bytes));
  fill_randomly(own_.first_packet);  // or a late packet for an earlier pair of this number might fit
  own_.first_packet &= packet_number_mask;
  const unsigned atomics = device_.has_atomics() ? IBV_ACCESS_REMOTE_ATOMIC : 0;
  return modify(pair_.get(),
                {.qp_state = IBV_QPS_INIT,
                 .qp_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | atomics,
                 .pkey_index = device_.port.pkey_index,
                 .port_num = device_.port.number},
                IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
}

PathKind QueuePair::path_kind() const {
  const bool is_infiniband = device_.port.is_infiniband;
  return {is_infiniband, !is_infiniband || (device_.port_limits.flags & IBV_QPF_GRH_REQUIRED) != 0};
}

Result<void> QueuePair::connect(const Endpoint& peer, PathKind peer_kind, std::uint64_t timeout_ms) {
  if (peer_kind.is_infiniband != path_kind().is_infiniband) return Error{"one port is InfiniBand and the other RoCE"};
  ibv_ah_attr path{.dlid = peer.lid, .sl = device_.port.service_level, .port_num = device_.port.number};
  if (path_kind().needs_global_route || peer_kind.needs_global_route || !share_subnet(own_.gid, peer.gid)) {
    path.is_global = 1;
    path.grh = {
        .sgid_index = device_.port.gid_index, .hop_limit = hop_limit, .traffic_class = device_.port.traffic_class};
    std::memcpy(path.grh.dgid.raw, peer.gid.data(), peer.gid.size());
  }
  const Result<void> receiving = modify(
      pair_.get(),
      {.qp_state = IBV_QPS_RTR,
       .path_mtu = static_cast<ibv_mtu>(std::min(own_.mtu, peer.mtu)),
       .rq_psn = peer.first_packet,
       .dest_qp_num = peer.number,
       .ah_attr = path,
       .max_dest_rd_atomic = own_.read_depth,
       .min_rnr_timer = wait_1280_microseconds},
      IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
  if (!receiving) return receiving.error();
  read_depth_ = static_cast<std::uint32_t>(std::min<int>(peer.read_depth, device_.limits.max_qp_init_rd_atom));
  return modify(pair_.get(),
                {.qp_state = IBV_QPS_RTS,
                 .sq_psn = own_.first_packet,
                 .max_rd_atomic = static_cast<std::uint8_t>(read_depth_),
                 .timeout = timeout_code(timeout_ms),
                 .retry_cnt = retries,
                 .rnr_retry = retry_for_ever},
                IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT);
}

}  // namespace mpid::transport::verbs
