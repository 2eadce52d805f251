// Every threshold at which the library changes its algorithm, the size of its pieces or its way of waiting. Limits,
// wire formats and the sizes of fixed buffers stand beside their code instead.
//
// Protocol code reads `tuning`, and never asks what machine it runs on. tune_for_this_machine() does that once, at
// start-up. A value is `static constexpr` if a short message would otherwise pay for loading it or dividing by it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "libmpi/support/clock.hpp"

namespace mpid::inline support {

struct Tuning {
  // All ranks must agree on these, also across worlds, or they would choose different algorithms and wait for each
  // other. So they may never be probed per process. docs/collectives.md lists the algorithms.
  struct Coll {
    // All-to-all uses Bruck's algorithm for many ranks with small blocks.
    int bruck_min_ranks = 12;
    std::uint64_t bruck_max_block_bytes = 256;
    // Gather and scatter use a tree only for many small blocks, since it copies each block several times.
    int tree_min_ranks = 8;
    std::uint64_t tree_max_block_bytes = 2 << 10;
    // An allgather among this few ranks sends every block straight to every rank.
    int one_round_allgather_max_ranks = 3;
    // From this block size on the number of rounds no longer matters, and a ring spares the network and the caches.
    std::uint64_t ring_min_block_bytes = 64 << 10;
    // A long broadcast is a scatter and an allgather, in which no rank sends more than twice the data.
    int split_broadcast_min_ranks = 5;
    std::uint64_t split_broadcast_min_bytes = 128 << 10;
    // Up to this size, one rank of a crowded team does a whole reduction.
    std::uint64_t flat_reduction_max_bytes = 8 << 10;
    // From this size on ranks split the items of a reduction (Rabenseifner's algorithm), which doubles the rounds.
    std::uint64_t split_reduction_min_bytes = 16 << 10;
    // From this share on, an allreduce whose size is no power of two sends each rank its share instead of pairing up.
    std::uint64_t pairwise_allreduce_min_share_bytes = 8 << 10;
    // Reduce-scatter sends one message to each rank if the ranks are few, or their shares large.
    int pairwise_reduce_scatter_max_ranks = 4;
    std::uint64_t pairwise_reduce_scatter_min_share_bytes = 1 << 10;
    // A shorter reduce-scatter is an allreduce: its extra bytes cost nothing, and it may need no message.
    std::uint64_t halving_reduce_scatter_min_bytes = 256;
    // So many ranks of a node share its traffic in an all-to-all or a long allreduce. A power of two.
    int max_leaders_of_node = 16;
    std::uint64_t min_leader_share_bytes = 32 << 10;  // of such an allreduce
    int alltoall_max_nodes_of_leader = 64;
    std::uint64_t alltoall_max_node_bytes = 64 << 20;  // that one node sends; its leaders hold twice as much
    // More members than this on one node are taken to span several caches or sockets.
    int max_neighbours = 16;
  } coll;

  // Collectives through shared memory. All ranks of a node must agree on these, so they may never be probed per
  // process.
  struct SharedColl {
    // Setting the shared memory up costs about as much as this many small collectives save.
    int calls_before_setup = 32;
    // Every rank reads from every other. That beats rounds of messages if the ranks are few, or wait for cores.
    int max_ranks = 16;
    int max_crowded_ranks = 512;
    int meeting_size = 8;  // of more ranks (shared_tree.hpp); a power of two
    // Up to this many ranks, it costs less for each to wake all others than to find out which came last.
    int wake_all_max_ranks = 4;
    // A crowded team uses messages for longer blocks. Twice this must fit SharedSlots::max_payload_bytes.
    std::uint64_t short_block_max_bytes = 16 << 10;
    // A longer block is better copied once, by the kernel.
    std::uint64_t max_block_bytes = 128 << 10;
    // Each rank reduces all items itself if it has to read no more than this. It must fit max_payload_bytes.
    std::uint64_t whole_reduction_max_bytes = 16 << 10;
    // A shorter broadcast is faster as messages, whose sender does not wait for the receivers.
    std::uint64_t broadcast_min_bytes = 128 << 10;
  } shared_coll;

  // All processes must agree on these too, because a sender counts on what its receiver returns.
  struct Credit {
    std::uint64_t all_peers_bytes = 64 << 20;  // shared out among a world's ranks
    std::uint64_t one_peer_bytes = 1 << 20;
    std::uint64_t max_owed_bytes = 128 << 10;  // more is returned in a frame of its own
    // In a larger world that would be too much in all. There a pair starts with a share of less, and gets its full
    // credit when that first runs out, unless so many have got it already.
    std::uint64_t max_ranks_with_full_credit = 512;
    std::uint64_t all_scant_bytes = 24 << 20;
    std::uint64_t min_scant_bytes = 1 << 10;
    int max_raised_peers = 128;
  } credit;

  // When collective I/O gathers its data. All ranks of a file must agree on these, so they may never be probed either.
  struct TwoPhase {
    // The accessed range is at most this many times the bytes that are accessed in it.
    int max_sparseness = 8;
    // The bytes that all ranks access are at most this many times their range.
    int max_overlap = 2;
  } two_phase;

  // The values of the remaining sections may differ between processes.
  struct LocalColl {
    // A pairwise all-to-all waits for its transfers after this many partners.
    int alltoall_partners_per_round = 32;
    // An in-place all-to-all copies this much aside at a time, or one block if that is larger.
    std::uint64_t alltoall_in_place_bytes = 256 << 10;
    // Below this size a plain receive, which has the engine's fast path, and a second pass cost less.
    std::uint64_t combine_on_arrival_min_bytes = 512;
    // A collective that copies a block this long moves several times as much, so the copy bypasses the cache.
    std::uint64_t uncached_copy_min_bytes = 8 << 20;
    // A rank with a core of its own polls shared slots this often before it also makes progress, which takes longer.
    int polls_before_progress = 32;
  } local_coll;

  struct Rma {
    // In a window that needs no messages, only one in this many flushes and syncs makes progress.
    unsigned calls_between_progress = 64;
    // How often a rank tries the lock of accumulates before it yields its core.
    int spins_before_yielding = 200;
    // The kernel copies a put or get of at least this size within a node. One that is longer than the second is faster
    // as a message, of which each rank copies half, if its target waits in MPI.
    std::uint64_t min_kernel_copy_bytes = 4 << 10;
    std::uint64_t max_unshared_copy_bytes = 64 << 10;
  } rma;

  struct Io {
    // Data with gaps in memory passes through a buffer of this size.
    std::int64_t staging_bytes = 4 << 20;
    // A run is sieved if it and the gap before it are no longer than this, whose copy costs as much as a system call.
    std::int64_t sieve_max_step_bytes = 8 << 10;
    // The size of the read that sieved runs are cut out of. It must be at least sieve_max_step_bytes.
    std::int64_t sieve_read_bytes = 512 << 10;
    // A shorter non-blocking access of one process is done within its call.
    std::int64_t min_background_bytes = 1 << 20;
    // Sets the default of the hint cb_nodes. Rank 0's value is used.
    int aggregators_per_node = 4;
    // The default of cb_buffer_size. A local file is written fastest from the cache, a remote one in few requests.
    std::int64_t local_buffer_bytes = 512 << 10;
    std::int64_t remote_buffer_bytes = 8 << 20;
    // Runs that are at least this long gain nothing from two-phase I/O.
    std::int64_t local_long_run_bytes = 16 << 10;
    std::int64_t remote_long_run_bytes = 1 << 20;
  } io;

  struct Datatype {
    // An array of structures up to this size is packed field by field.
    std::int64_t by_field_max_record_bytes = 256;
    // That is done for this many structures at a time, so that they stay in the cache.
    std::int64_t by_field_batch_records = 64;
  } datatype;

  struct Reserve {
    int round_ms = 10;
    std::uint64_t busy_bytes = 64 << 20;
    std::uint64_t stuck_bytes = 192 << 20;  // for a rank that has slept long, and so may be deadlocked without a loan
  } reserve;

  struct Rendezvous {
    // Other frames wait behind one, but frames that are shorter than a socket's buffers slow TCP by a fifth.
    std::uint64_t max_data_frame_bytes = 16 << 20;
    std::uint64_t min_streamed_bytes = 16 << 20;  // so much data under way would not stay in the cache
    // Looking whether the sender waits costs both ranks a cache miss. A shorter message leaves an absent sender's half
    // to its helper.
    std::uint64_t min_bytes_to_watch_sender = 512 << 10;
  } rendezvous;

  struct Recovery {
    // After a member's loss a collective may still succeed for so long, and until the next tick.
    std::int64_t patience_ns = 250 * millisecond_ns;
  } recovery;

  struct Waiting {
    static constexpr std::uint32_t spins_between_clocks = 64;
    std::int64_t spin_ns = 30 * microsecond_ns;
    std::int64_t awake_ns = 10 * millisecond_ns;  // waking costs under 1% of a longer wait
    std::uint32_t crowded_yields = 4;
    std::int64_t slow_yield_ns = millisecond_ns;  // another process has computed on this core meanwhile
    std::int64_t longest_yield_pause_ns = 100 * millisecond_ns;
  } waiting;

  struct Threads {
    int spins_for_lock = 50;
    std::int64_t patience_ns = millisecond_ns;  // of a thread that others keep passing on the way to the lock
    // A thread polls this often for itself, before it leaves that to one that waits already. It outlasts a round trip.
    int own_polls = 128;
  } threads;

  // The time between two looks of the helper thread. It is the shortest after a look that was of use, and then doubles.
  // A look takes about 10 µs from the program.
  struct Helper {
    std::int64_t shortest_rest_ns = millisecond_ns;
    std::int64_t longest_rest_ns = 16 * millisecond_ns;
  } helper;

  // One poll in so many makes a system call.
  struct Polling {
    static constexpr std::uint32_t socket_spacing = 8;         // while shared memory or a fabric may bring something
    static constexpr std::uint32_t busy_shm_spacing = 32;      // while shared memory does
    static constexpr std::uint32_t idle_socket_spacing = 256;  // while a fabric carries all frames
    static constexpr std::uint32_t all_sockets_spacing = 4;    // of those calls; the others read the likeliest socket
  };

  struct Copying {
    // `rep movsb`, which glibc and the kernel use, is slow if the target lies less than this after the source within a
    // page. Long arrays often do.
    std::uint64_t slow_string_move_distance = 0;
    bool copies_in_loop = false;              // instead of that, between these sizes:
    std::size_t min_looped_bytes = 2048;      // glibc has its own loop for less
    std::size_t max_looped_bytes = 16 << 20;  // and stores more past the cache
  } copying;

  struct Shm {
    static constexpr std::uint32_t min_long_piece_bytes = 512;  // writer and reader must agree
    std::uint32_t pieces_before_pair_ring = 32;
    std::uint32_t pieces_before_next_try = 256;       // if none was free
    std::int64_t idle_ring_ns = 10 * millisecond_ns;  // after which one may be recalled for another writer
    std::uint32_t prefetched_bytes = 1024;
    std::uint64_t min_kernel_copy_bytes = 32 << 10;  // below it, two copies beat the system calls

    // piece_copy.hpp explains these.
    bool shared_lines_are_slow = false;
    std::uint32_t max_prepared_bytes = 4 << 10;
    std::uint32_t max_prefetched_bytes = 64 << 10;  // of a longer message, in steps of this size
    std::uint32_t prefetch_step_bytes = 512;
    std::uint32_t prefetch_lead_bytes = 2 << 10;  // of a copy into a ring; 0 for none
    std::int64_t distant_store_ns = 125;          // we measured 70 within a core complex, and 170 between two
    std::uint32_t pieces_between_timings = 61;
    std::uint32_t timings_to_switch = 5;
  } shm;

  struct Tcp {
    std::size_t packed_frame_bytes = 2 << 10;  // up to here, a copy is cheaper than a gathering write
    std::uint64_t max_coalesced_bytes = 16 << 10;
    std::int64_t burst_gap_ns = microsecond_ns;
    int min_burst_frames = 3;
    // A rank with more connections than this closes those that have been idle for so long.
    std::size_t kept_connections = 32;
    std::int64_t idle_ns = 5 * second_ns;
  } tcp;

  struct Gpu {
    std::uint64_t piece_bytes = 2 << 20;       // of a transfer through the host
    std::uint64_t min_shared_bytes = 4 << 10;  // a shorter offer is not worth mapping
    // A shorter reduction takes two copies and is done on the host. It is more than any that is short in shared memory.
    std::uint64_t min_combined_bytes = 256 << 10;
    std::uint64_t spare_device_bytes = 256 << 20;
    std::uint64_t spare_pinned_bytes = 64 << 20;
    std::size_t max_mappings = 256;
    std::int64_t idle_mapping_ns = second_ns;
    unsigned threads_of_block = 256;
    std::uint64_t max_blocks = 8192;
  } gpu;

  struct Device {
    std::uint64_t min_registered_bytes = 128 << 10;  // registering pins each page, and less is copied sooner
    std::uint32_t max_work_request_bytes = 1 << 20;
  } device;

  struct Ofi {
    std::uint64_t max_copied_bytes_under_way = 8 << 20;  // to or from one peer; frames may have to wait behind them
    std::int64_t nudge_spacing_ns = 100 * microsecond_ns;
    // Of the timer that ends a sleep (alarm.hpp). A blind rank has no descriptor of the provider to sleep on.
    std::int64_t first_blind_period_ns = 50 * microsecond_ns;
    std::int64_t first_period_ns = millisecond_ns;
    std::int64_t longest_busy_period_ns = 4 * millisecond_ns;  // also for a blind one
    std::int64_t longest_idle_period_ns = 256 * millisecond_ns;
  } ofi;
};

inline constinit Tuning tuning;

void tune_for_this_machine();

}  // namespace mpid::inline support
