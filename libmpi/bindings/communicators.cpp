#include "libmpi/bindings/communicators.hpp"

#include "libmpi/bindings/arguments.hpp"
#include "libmpi/bindings/hints.hpp"
#include "libmpi/coll/collectives.hpp"
#include "libmpi/comm/context.hpp"
#include "libmpi/comm/failures.hpp"
#include "libmpi/comm/hints.hpp"
#include "libmpi/construct/communicators.hpp"
#include "libmpi/construct/hardware.hpp"
#include "libmpi/construct/inter.hpp"
#include "libmpi/dynamic/session.hpp"
#include "libmpi/p2p/losses.hpp"

namespace mpid::bindings {
namespace {

comm::Communicator& checked_inter(MPI_Comm comm) {
  auto& communicator = checked<comm::Communicator>(comm);
  if (!communicator.is_inter()) fail(ErrorCode::comm, "the call takes only an inter-communicator");
  return communicator;
}

int checked_meeting_tag(int tag) {
  if (tag < 0) fail(ErrorCode::tag, "the tag is {}", tag);
  return tag;
}

std::string_view checked_string_tag(const char* stringtag) {
  const std::string_view tag = checked_text(stringtag, "the tag");
  if (tag.size() > MPI_MAX_STRINGTAG_LEN) fail(ErrorCode::arg, "the tag exceeds {} bytes", MPI_MAX_STRINGTAG_LEN);
  return tag;
}

void give_duplicate(MPI_Comm comm, const attached::Info& hints, MPI_Comm* newcomm) {
  auto& original = checked<comm::Communicator>(comm);
  give_communicator(newcomm, [&] { return construct::duplicate(original); });
  auto& twin = checked<comm::Communicator>(*newcomm);
  comm::apply_hints(twin, hints);
  try {
    original.attributes.copy_to(original, twin.attributes, twin);
  } catch (const MpiError&) {
    dynamic::leave_connection(twin);
    free_handle(twin, newcomm);
    throw;
  }
}

// Duplicating needs no message, so the request is complete at once, unless it has to notice failures.
void start_duplicate(MPI_Comm comm, const attached::Info& hints, MPI_Comm* newcomm, MPI_Request* request) {
  store(request, MPI_REQUEST_NULL, "the request");
  give_duplicate(comm, hints, newcomm);
  auto& original = checked<comm::Communicator>(comm);
  if (p2p::outlives_losses() || comm::is_revoked(original)) {
    *request = new_running_request(*coll::start_barrier(original));
    return;
  }
  const Ref<p2p::Request> done = make_ref<p2p::Request>();
  done->owner = Ref<Object>{original};
  done->complete();
  *request = new_handle<MPI_Request>(*done);
}

Ref<comm::Communicator> split_by_type(comm::Communicator& parent, int split_type, int key, MPI_Info info) {
  const attached::Info& hints = checked_hints(info);
  if (split_type == MPI_UNDEFINED) return construct::split(parent, std::nullopt, key);
  if (split_type == MPI_COMM_TYPE_SHARED) return construct::split_by_shared_memory(parent, true, key);
  if (split_type == MPI_COMM_TYPE_HW_UNGUIDED) {
    if (parent.is_inter()) fail(ErrorCode::comm, "an unguided split does not take an inter-communicator");
    return construct::split_by_largest_hardware(parent, key, object_of<attached::Info>(info));
  }
  if (split_type != MPI_COMM_TYPE_HW_GUIDED && split_type != MPI_COMM_TYPE_RESOURCE_GUIDED) {
    fail(ErrorCode::arg, "{} is not a type of split", split_type);
  }
  const std::string* set = hints.find("mpi_pset_name");
  if (set != nullptr && split_type == MPI_COMM_TYPE_RESOURCE_GUIDED) {
    return construct::split(parent, comm::mix_process(0, dynamic::process_set(*set)->process(0)), key);
  }
  const std::string* kind = hints.find("mpi_hw_resource_type");
  return construct::split_by_hardware(parent, kind != nullptr ? *kind : "", key);
}

// For the constructors that have no parent.
void give_from_groups(MPI_Info info, MPI_Errhandler errhandler, MPI_Comm* out,
                      FunctionRef<Ref<comm::Communicator>()> make) {
  with_error_handler(ObjectKind::communicator, errhandler, [&](attached::ErrorHandler& handler) {
    const attached::Info& hints = checked_hints(info);
    give_communicator(out, make);
    if (auto* communicator = object_of<comm::Communicator>(*out)) {
      communicator->error_handler = handler;
      comm::apply_hints(*communicator, hints);
    }
  });
}

void mpi_comm_size(MPI_Comm comm, int* size) { store(size, checked<comm::Communicator>(comm).size()); }

void mpi_comm_rank(MPI_Comm comm, int* rank) { store(rank, checked<comm::Communicator>(comm).rank()); }

void mpi_comm_group(MPI_Comm comm, MPI_Group* group) { give_group(checked<comm::Communicator>(comm).group(), group); }

void mpi_comm_test_inter(MPI_Comm comm, int* flag) { store(flag, checked<comm::Communicator>(comm).is_inter()); }

void mpi_comm_remote_size(MPI_Comm comm, int* size) { store(size, checked_inter(comm).peer_count()); }

void mpi_comm_remote_group(MPI_Comm comm, MPI_Group* group) { give_group(checked_inter(comm).peers(), group); }

void mpi_comm_compare(MPI_Comm comm1, MPI_Comm comm2, int* result) {
  store(result, abi_comparison(comm::compare(checked<comm::Communicator>(comm1), checked<comm::Communicator>(comm2))));
}

void mpi_comm_set_info(MPI_Comm comm, MPI_Info info) {
  comm::apply_hints(checked<comm::Communicator>(comm), checked_hints(info));
}

void mpi_comm_get_info(MPI_Comm comm, MPI_Info* info_used) {
  give_info(comm::hints_in_use(checked<comm::Communicator>(comm)), info_used);
}

void mpi_comm_dup_with_info(MPI_Comm comm, MPI_Info info, MPI_Comm* newcomm) {
  const attached::Info& hints = checked_hints(info);
  store(newcomm, MPI_COMM_NULL, "the new communicator");
  construct::meet_if_ranks_may_fail(checked<comm::Communicator>(comm));
  give_duplicate(comm, hints, newcomm);
}

void mpi_comm_dup(MPI_Comm comm, MPI_Comm* newcomm) { mpi_comm_dup_with_info(comm, MPI_INFO_NULL, newcomm); }

void mpi_comm_idup(MPI_Comm comm, MPI_Comm* newcomm, MPI_Request* request) {
  start_duplicate(comm, attached::no_hints(), newcomm, request);
}

void mpi_comm_idup_with_info(MPI_Comm comm, MPI_Info info, MPI_Comm* newcomm, MPI_Request* request) {
  start_duplicate(comm, checked_hints(info), newcomm, request);
}

void mpi_comm_create(MPI_Comm comm, MPI_Group group, MPI_Comm* newcomm) {
  auto& parent = checked<comm::Communicator>(comm);
  give_communicator(newcomm, [&] { return construct::create_subset(parent, checked<comm::Group>(group)); });
}

void mpi_comm_create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm* newcomm) {
  comm::Communicator& parent = checked_intra(comm);
  give_communicator(
      newcomm, [&] { return construct::create_among(parent, checked<comm::Group>(group), checked_meeting_tag(tag)); });
}

void mpi_comm_create_from_group(MPI_Group group, const char* stringtag, MPI_Info info, MPI_Errhandler errhandler,
                                MPI_Comm* newcomm) {
  give_from_groups(info, errhandler, newcomm, [&] {
    return construct::create_from_group(checked<comm::Group>(group), checked_string_tag(stringtag));
  });
}

void mpi_comm_split(MPI_Comm comm, int color, int key, MPI_Comm* newcomm) {
  auto& parent = checked<comm::Communicator>(comm);
  if (color < 0 && color != MPI_UNDEFINED) fail(ErrorCode::arg, "the colour is {}", color);
  const auto colour = color < 0 ? std::nullopt : std::optional<std::uint64_t>{color};
  give_communicator(newcomm, [&] { return construct::split(parent, colour, key); });
}

void mpi_comm_split_type(MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm* newcomm) {
  auto& parent = checked<comm::Communicator>(comm);
  give_communicator(newcomm, [&] { return split_by_type(parent, split_type, key, info); });
}

void mpi_intercomm_create(MPI_Comm local_comm, int local_leader, MPI_Comm peer_comm, int remote_leader, int tag,
                          MPI_Comm* newintercomm) {
  comm::Communicator& local = checked_intra(local_comm);
  const auto exchange = [&](const std::string& ours) {
    auto& peer = checked<comm::Communicator>(peer_comm);
    checked_member(peer.peers(), remote_leader, "remote leader");
    if (local.group().contains(peer.peer(remote_leader))) fail(ErrorCode::rank, "the remote leader is in our group");
    return construct::exchange_over(peer, remote_leader, checked_meeting_tag(tag), ours);
  };
  checked_member(local.group(), local_leader, "local leader");
  give_communicator(newintercomm, [&] { return construct::connect_groups(local, local_leader, exchange); });
}

void mpi_intercomm_create_from_groups(MPI_Group local_group, int local_leader, MPI_Group remote_group,
                                      int remote_leader, const char* stringtag, MPI_Info info,
                                      MPI_Errhandler errhandler, MPI_Comm* newintercomm) {
  give_from_groups(info, errhandler, newintercomm, [&]() -> Ref<comm::Communicator> {
    auto& ours = checked<comm::Group>(local_group);
    const std::string_view tag = checked_string_tag(stringtag);
    if (ours.size() == 0 || remote_group == MPI_GROUP_EMPTY) return {};
    if (ours.rank() == comm::no_rank) fail(ErrorCode::group, "this process is not in the local group");
    checked_member(ours, local_leader, "local leader");
    return construct::connect_groups(
        *construct::create_from_group(ours, tag), local_leader, [&](const std::string& introduction) {
          const auto& theirs = checked<comm::Group>(remote_group);
          return construct::exchange_with(theirs.process(checked_member(theirs, remote_leader, "remote leader")), tag,
                                          introduction);
        });
  });
}

void mpi_intercomm_merge(MPI_Comm intercomm, int high, MPI_Comm* newintracomm) {
  comm::Communicator& parent = checked_inter(intercomm);
  give_communicator(newintracomm, [&] { return construct::merge(parent, high != 0); });
}

void mpi_comm_free(MPI_Comm* comm) {
  comm::Communicator& communicator = prepare_to_free(comm);
  dynamic::leave_connection(communicator);
  free_handle(communicator, comm);
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/communicators.inc"
