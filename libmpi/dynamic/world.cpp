#include "libmpi/dynamic/world.hpp"

#include "libmpi/attached/predefined.hpp"
#include "libmpi/comm/context.hpp"
#include "libmpi/dynamic/connections.hpp"
#include "libmpi/dynamic/environment.hpp"
#include "libmpi/dynamic/own_jobs.hpp"
#include "libmpi/dynamic/port.hpp"
#include "libmpi/messaging/buffered.hpp"
#include "libmpi/messaging/freed_requests.hpp"
#include "libmpi/p2p/processes.hpp"
#include "libmpi/support/handles.hpp"

namespace mpid {
namespace {

void predefine_communicator(HandleIndex index, const char* name, ProcessIndex first, int size) {
  const Ref<Communicator> communicator =
      make_ref<Communicator>(mix_process(mix_text(0, name), first), make_ref<Group>(first, size));
  communicator->name = name;
  handles.predefine(index, *communicator);
}

void connect_to_parent(const std::string& port) {
  const Ref<Communicator> parent = meet(*world_communicator(), 0, [&] { return connect_to(port, std::nullopt); });
  parent->name = "MPI_COMM_PARENT";
  handles.publish(*parent);
  add_connection(*parent);
  set_parent_communicator(*parent);
}

}  // namespace

void create_predefined_comm_objects() {
  create_predefined_error_handlers();
  handles.predefine(predefined::empty_group, empty_group());
  handles.predefine(predefined::environment_info, *make_ref<Info>());
}

void create_world_communicators() {
  predefine_communicator(predefined::world, "MPI_COMM_WORLD", 0, static_cast<int>(world_size()));
  predefine_communicator(predefined::self, "MPI_COMM_SELF", own_process(), 1);
  set_default_error_target(world_communicator());
  Info& environment = *handles.find<Info>(predefined::environment_info);
  describe_process(environment);
  describe_job(environment);
  if (!own_place().parent_port.empty()) connect_to_parent(own_place().parent_port);
}

void finalize_world_communicators() {
  for (Communicator* communicator : {self_communicator(), world_communicator()}) {
    communicator->attributes.erase_all(*communicator);
  }
  complete_or_cancel_freed_requests([](const Communicator& each) { return !each.group().session; });
  end_connections();
}

void destroy_world_communicators() {
  set_default_error_target(nullptr);
  handles.undefine(predefined::self);
  handles.undefine(predefined::world);
}

void end_connections() {
  // Where no barrier keeps this process here, a receiver may yet need a buffered message.
  if (others_may_leave()) start_flush(process_buffer_slot())->wait();
  disconnect_all();
  wait_for_own_jobs();
}

}  // namespace mpid
