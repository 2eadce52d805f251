#include "libmpi/transport/verbs/registration.hpp"

#include "libmpi/transport/verbs/library.hpp"

namespace mpid::transport::verbs {

Registration::Registration(ibv_mr* region, std::uint64_t& budget_bytes) : region_(region, Release{&budget_bytes}) {
  if (region != nullptr) budget_bytes -= region->length;
}

std::uint32_t Registration::local_key() const { return region_->lkey; }

RemoteAddress Registration::remote() const {
  return region_ ? RemoteAddress{reinterpret_cast<std::uintptr_t>(region_->addr), region_->rkey} : RemoteAddress{};
}

void Registration::Release::operator()(ibv_mr* region) const {
  *budget_bytes += region->length;
  library().ibv_dereg_mr(region);
}

}  // namespace mpid::transport::verbs
