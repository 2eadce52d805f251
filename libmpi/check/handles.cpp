#include "libmpi/check/handles.hpp"

#include "libmpi/support/handles.hpp"

namespace mpid::check {

void Handles::end(const watch::Call& call) {
  for (const Object* object : call.new_objects) {
    if (is_predefined(*object)) continue;
    const HandleIndex index = object->handle() - HandleTable::first_user_index;
    if (index >= origins_.size()) origins_.resize(index + 1);
    origins_[index] = {object, call.site};
  }
}

void Handles::check_at_end() const {
  for (HandleIndex index = 0; index < origins_.size(); ++index) {
    const auto [object, site] = origins_[index];
    if (object == nullptr || handles.at(HandleTable::first_user_index + index) != object) continue;
    if (object->kind() == ObjectKind::message)
      report("a message is never received: MPI_Finalize comes before its MPI_Mrecv", {mention(site, "")});
    if (object->kind() == ObjectKind::request && static_cast<const p2p::Request*>(object)->active)
      report("a request is never completed: MPI_Finalize comes before a wait or a test has ended it",
             {mention(site, "")});
    ++watch::own_recording->sites.rows[site].unfreed_handles;
  }
}

}  // namespace mpid::check
