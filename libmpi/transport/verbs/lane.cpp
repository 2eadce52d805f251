#include "libmpi/transport/verbs/lane.hpp"

#include "libmpi/transport/verbs/connection.hpp"

namespace mpid::transport::verbs {

void Lane::on_failure(const std::string& why) {
  connection.give_up(*this, {why,
                             "check the fabric with ibv_rc_pingpong, or choose another path with the settings "
                             "verbs_devices, verbs_gid_index, verbs_pkey and verbs_mtu"});
}

bool Lane::advance_probe() {
  const Stage before = stage;
  if (stage == Stage::probe_due && pair.send_probe() && stage != Stage::failed) stage = Stage::probing;
  if (stage == Stage::probing && pair.retired() > 0) stage = Stage::probed;
  if (stage == Stage::probed && has_peers_probe) stage = Stage::ready;
  return stage != before;
}

}  // namespace mpid::transport::verbs
