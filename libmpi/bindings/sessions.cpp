#include <array>

#include "libmpi/bindings/arguments.hpp"
#include "libmpi/bindings/communicators.hpp"
#include "libmpi/bindings/hints.hpp"
#include "libmpi/comm/hints.hpp"
#include "libmpi/dynamic/session.hpp"
#include "libmpi/dynamic/world.hpp"
#include "libmpi/messaging/freed_requests.hpp"
#include "libmpi/process/runtime.hpp"
#include "mpid/base/text.hpp"

namespace mpid::bindings {
namespace {

// By ThreadLevel.
constexpr std::array<std::string_view, 4> level_names = {"MPI_THREAD_SINGLE", "MPI_THREAD_FUNNELED",
                                                         "MPI_THREAD_SERIALIZED", "MPI_THREAD_MULTIPLE"};

process::ThreadLevel wanted_level(const attached::Info& hints) {
  const std::string* name = hints.find("thread_level");
  if (name == nullptr) return process::ThreadLevel::multiple;
  const auto* found = std::ranges::find(level_names, trimmed(*name));
  if (found == level_names.end()) {
    fail(ErrorCode::arg, "{} is not a thread level{}", in_quotes(*name), suggestion(*name, level_names));
  }
  return static_cast<process::ThreadLevel>(found - level_names.begin());
}

Ref<comm::Group> checked_process_set(MPI_Session session, const char* pset_name) {
  auto& owner = checked<comm::Session>(session);
  Ref<comm::Group> group = dynamic::process_set(checked_text(pset_name, "the name of the process set"));
  group->session = Ref<Object>{owner};
  return group;
}

void mpi_session_init(MPI_Info info, MPI_Errhandler errhandler, MPI_Session* session) {
  with_error_handler(ObjectKind::session, errhandler, [&](attached::ErrorHandler& handler) {
    store(session, MPI_SESSION_NULL, "the new session");
    const process::ThreadLevel level = wanted_level(checked_hints(info));
    process::begin_session();
    const Ref<comm::Session> opened = make_ref<comm::Session>(handler);
    opened->hints->set("thread_level", level_names[static_cast<std::size_t>(level)]);
    opened->hints->set("mpi_memory_alloc_kinds", comm::memory_kinds());
    *session = new_handle<MPI_Session>(*opened);
  });
}

void mpi_session_finalize(MPI_Session* session) {
  auto& closing = checked<comm::Session>(required(session, "the session"));
  give_back_buffer(closing.send_buffer);
  const auto is_last = [] { return process::open_session_count() == 1 && comm::world_communicator() == nullptr; };
  messaging::complete_freed_requests(
      [&](const comm::Communicator& each) { return each.group().session.get() == &closing || is_last(); });
  free_handle(closing, session);
  if (is_last()) dynamic::end_connections();
  process::end_session();
}

void mpi_session_get_info(MPI_Session session, MPI_Info* info_used) {
  give_info(checked<comm::Session>(session).hints->copy(), info_used);
}

void mpi_session_get_num_psets(MPI_Session session, MPI_Info info, int* npset_names) {
  checked<comm::Session>(session);
  checked_hints(info);
  store(npset_names, dynamic::process_set_names().size());
}

void mpi_session_get_nth_pset(MPI_Session session, MPI_Info info, int n, int* pset_len, char* pset_name) {
  checked<comm::Session>(session);
  checked_hints(info);
  const std::span<const std::string_view> names = dynamic::process_set_names();
  if (n < 0 || n >= std::ssize(names)) fail(ErrorCode::arg, "there is no process set {} among {}", n, names.size());
  store_sized_text(pset_name, pset_len, names[n], "the name");
}

void mpi_session_get_pset_info(MPI_Session session, const char* pset_name, MPI_Info* info) {
  const Ref<attached::Info> facts = make_ref<attached::Info>();
  facts->set("mpi_size", std::to_string(checked_process_set(session, pset_name)->size()));
  give_info(facts, info);
}

void mpi_group_from_session_pset(MPI_Session session, const char* pset_name, MPI_Group* newgroup) {
  give_group(checked_process_set(session, pset_name), newgroup);
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/sessions.inc"
