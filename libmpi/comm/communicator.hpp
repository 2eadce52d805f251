// An intra- or inter-communicator. Its context keeps its messages apart from those of all others.
//
// Contexts are 64-bit hashes. Each communicator counts the communicators derived from it, and all its members count
// alike, so they compute the same context for a new one without a message.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "libmpi/attached/attributes.hpp"
#include "libmpi/attached/error_handler.hpp"
#include "libmpi/attached/info.hpp"
#include "libmpi/comm/group.hpp"
#include "libmpi/comm/topology.hpp"
#include "libmpi/p2p/transfer.hpp"

namespace mpid::comm {

// The low bits of a context, which keep apart the kinds of traffic on one communicator.
enum class Purpose : std::uint8_t { point_to_point, collective, partitioned, construction, one_sided };
inline constexpr p2p::Context purpose_mask = 7;

// The largest tag that users may give: MPI_TAG_UB.
inline constexpr int largest_tag = 0x7fffffff;

// Hashes a value into a context. The result depends on both arguments, and on their order.
p2p::Context mix(p2p::Context context, std::uint64_t value);

struct Trouble;

class Communicator : public attached::ErrorTarget {
 public:
  static constexpr ObjectKind object_kind = ObjectKind::communicator;

  // This process must be in `group`.
  Communicator(p2p::Context context, Ref<Group> group);
  Communicator(p2p::Context context, Ref<Group> group, Ref<Group> remote_group);
  ~Communicator() override;

  int rank() const { return rank_; }
  int size() const { return size_; }
  Group& group() const { return *group_; }

  // Peers are those that ranks in messages refer to: the remote group of an inter-communicator, or else the group.
  int peer_count() const { return peer_count_; }
  transport::ProcessIndex peer(int rank) const { return peers_->process(rank); }
  Group& peers() const { return *peers_; }

  bool is_inter() const { return static_cast<bool>(local_); }
  // An intra-communicator of the local group, for the library's use. An intra-communicator returns itself.
  Communicator& local_communicator() { return local_ ? *local_ : *this; }
  // True in exactly one group of an inter-communicator.
  bool is_first_group() const;
  bool spans_worlds() const { return group_->spans_worlds() || peers_->spans_worlds(); }

  p2p::Context context(Purpose purpose) const { return context_ | static_cast<p2p::Context>(purpose); }
  // The context for a derived communicator. All members must call this equally often.
  p2p::Context next_context() { return mix(context_, ++derived_count_); }

  static const Communicator* find(p2p::Context context);  // a linear search, for reports; null if there is none
  static void for_each(FunctionRef<void(Communicator&)> visit);

  // For one that has not been used yet.
  void leave_out(const Group& processes);

  std::shared_ptr<const Topology> topology;  // or null
  bool descends_from_world = false;          // by duplicates and subsets alone, so all its members agree on this
  std::string name;
  attached::Attributes attributes;
  Ref<attached::Info> hints;  // the known hints that the user has set; or null

  // See failures.hpp.
  std::unique_ptr<Trouble> trouble;        // null until a failure or revocation concerns it
  const Communicator* governor = nullptr;  // the one that the program has called, while this does the work
  bool is_brittle = false;                 // its collectives fail as soon as a member is lost

  // State that the layers above keep here. It must hold no Ref to the communicator.
  Ref<Object> collective_cache;
  Ref<Object> send_buffer;
  Ref<Object> partitioned_order;
  Ref<Object> agreements;
  std::uint64_t watched_collectives = 0;

 private:
  p2p::Context context_;
  int rank_;
  int size_;
  int peer_count_;
  std::uint64_t derived_count_ = 0;
  Ref<Group> group_;
  Ref<Group> peers_;
  Ref<Communicator> local_;

  Link<Communicator> link_;
  static inline constinit List<Communicator, &Communicator::link_> all;
};

Comparison compare(const Communicator& first, const Communicator& second);

// Both are null unless MPI_Init has been called and MPI_Finalize has not.
Communicator* world_communicator();
Communicator* self_communicator();

}  // namespace mpid::comm
