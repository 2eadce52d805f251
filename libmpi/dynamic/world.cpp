#include "libmpi/dynamic/world.hpp"

#include "libmpi/attached/predefined.hpp"
#include "libmpi/comm/context.hpp"
#include "libmpi/dynamic/connections.hpp"
#include "libmpi/dynamic/environment.hpp"
#include "libmpi/dynamic/own_jobs.hpp"
#include "libmpi/dynamic/port.hpp"
#include "libmpi/messaging/buffered.hpp"
#include "libmpi/messaging/freed_requests.hpp"
#include "libmpi/p2p/job.hpp"
#include "libmpi/p2p/losses.hpp"
#include "libmpi/p2p/processes.hpp"
#include "libmpi/support/handles.hpp"

namespace mpid::dynamic {
namespace {

void predefine_communicator(HandleIndex index, const char* name, transport::ProcessIndex first, int size) {
  const Ref<comm::Communicator> communicator = make_ref<comm::Communicator>(
      comm::mix_process(comm::mix_text(0, name), first), make_ref<comm::Group>(first, size));
  communicator->name = name;
  communicator->descends_from_world = true;
  communicator->error_handler = attached::initial_error_handler();
  handles.predefine(index, *communicator);
}

// Its parents go on without a world that could not reach them.
void connect_to_parent(const std::string& port) try {
  const Ref<comm::Communicator> parent =
      connect_over_link(*comm::world_communicator(), 0, [&] { return connect_to(port, std::nullopt); });
  parent->name = "MPI_COMM_PARENT";
  handles.publish(*parent);
  add_connection(*parent);
  set_parent_communicator(*parent);
} catch (const MpiError& error) {
  if (p2p::outlives_losses()) p2p::abort_process(1, "MPI_Init: cannot reach its parents: " + error.cause);
  throw;
}

}  // namespace

void create_predefined_comm_objects() {
  attached::create_predefined_error_handlers();
  handles.predefine(attached::predefined::empty_group, comm::empty_group());
  handles.predefine(attached::predefined::environment_info, *make_ref<attached::Info>());
}

void create_world_communicators() {
  predefine_communicator(attached::predefined::world, "MPI_COMM_WORLD", 0, static_cast<int>(p2p::world_size()));
  predefine_communicator(attached::predefined::self, "MPI_COMM_SELF", p2p::own_process(), 1);
  attached::set_default_error_target(comm::world_communicator());
  attached::Info& environment = *handles.find<attached::Info>(attached::predefined::environment_info);
  describe_process(environment);
  describe_job(environment);
  if (!p2p::welcome().parent_port.empty()) connect_to_parent(p2p::welcome().parent_port);
}

void finalize_world_communicators() {
  for (comm::Communicator* communicator : {comm::self_communicator(), comm::world_communicator()}) {
    communicator->attributes.erase_all(*communicator);
  }
  messaging::complete_or_cancel_freed_requests([](const comm::Communicator& each) { return !each.group().session; });
  end_connections();
}

void destroy_world_communicators() {
  attached::set_default_error_target(nullptr);
  handles.undefine(attached::predefined::self);
  handles.undefine(attached::predefined::world);
}

void end_connections() {
  // If no barrier keeps this process from exiting, its buffered messages must leave first.
  const auto flush = [] { messaging::start_flush(messaging::process_buffer_slot())->wait(); };
  if (p2p::others_may_leave()) flush();
  if (!disconnect_all()) flush();
  wait_for_own_jobs();
}

}  // namespace mpid::dynamic
