// A rank's inbox with two writers, and how all three sleep and wake each other (libmpi/transport/shm).
//
// Checked: each message arrives once, whole and in its writer's order, and nobody sleeps for ever. There is no timeout
// here, so a lost wake-up is a deadlock.
//
// Loads are in order, which the code's acquire, release and fences demand wherever one matters; the flaws
// RELAXED_STAMP_LOAD and RELAXED_CONSUMED show the orders that they forbid.
//
// A line "code: FILE: TEXT" names what a step stands for. test_models.py fails if that text leaves the file.

#define CELLS 2
#define READER 2
#define RANKS 3

// Set from the environment.
byte flaw;
byte messages;    // of both writers together
byte tell_every;  // cells, after which the reader says how far it has come
bool on_sockets;  // else ranks sleep on a futex

#define NO_FENCE_IN_ARM 1
#define NO_FENCE_IN_RING 2
#define NO_FENCE_BEFORE_WAITERS 3
#define NO_SECOND_LOOK 4
#define RELAXED_STAMP_STORE 5
#define RELAXED_STAMP_LOAD 6
#define RELAXED_CONSUMED 7
#define FLAG_BEFORE_WAITER 8
#define WAITER_BEFORE_ARM 9
#define NO_FENCE_AFTER_WAITER 10

// Addresses.
#define STAMP(at) ((at) % CELLS)
#define DATA(at) (CELLS + (at) % CELLS)
#define CONSUMED (2 * CELLS)
#define HAS_WAITERS (CONSUMED + 1)
#define BELL(rank) (HAS_WAITERS + 1 + (rank))
#define WORDS BELL(RANKS)

#include "weak_memory.pml"

byte reserved;  // these two change only by read-modify-write
byte waiters;

#define stamp_at(at) (1 + ((at) / CELLS) % 2)

inline fence_unless(left_out) { drained || flaw == left_out }

#define LEAVE_ANY(rank) \
  LEAVE(rank, 0) LEAVE(rank, 1) LEAVE(rank, 2) LEAVE(rank, 3) LEAVE(rank, 4) LEAVE(rank, 5) LEAVE(rank, (6 + rank))

proctype memory_system() {
  byte other;
end:
  do
  LEAVE_ANY(0) LEAVE_ANY(1) LEAVE_ANY(READER)
  od
}

bool asleep[RANKS];
bool datagram[RANKS];

// code: bell.cpp: Doorbell::on_futex, std::memory_order_release); std::atomic_thread_fence(std::memory_order_seq_cst);
inline arm() {
  store(BELL(self), 1, true);
  fence_unless(NO_FENCE_IN_ARM)
}

// code: bell.hpp: state.store(Doorbell::awake, std::memory_order_relaxed)
inline disarm() { store(BELL(self), 0, false) }

// code: bell.cpp: sleep_on_futex(Doorbell::on_futex, timeout_ms);
inline sleep() {
  d_step { drained; asleep[self] = memory[BELL(self)] };
  d_step { !asleep[self] || datagram[self]; asleep[self] = false; datagram[self] = false }
}

// code: bell.hpp: std::atomic_thread_fence(std::memory_order_seq_cst); if (segment_.doorbell(local_rank).state.load(
// code: bell.cpp: state.exchange(Doorbell::awake, std::memory_order_acq_rel)
inline ring(rank) {
  fence_unless(NO_FENCE_IN_RING);
  if
  :: memory[BELL(rank)] ->
     d_step { drained; was_armed = memory[BELL(rank)]; memory[BELL(rank)] = 0 };
     d_step {
       if
       :: was_armed && on_sockets -> datagram[rank] = true
       :: was_armed && !on_sockets -> asleep[rank] = false
       :: else
       fi;
       was_armed = false
     }
  :: else
  fi
}

// code: ring.hpp: consumed_ = ring_->consumed.load(std::memory_order_acquire); if (static_cast
// code: ring.hpp: reserved.compare_exchange_weak(
inline reserve() {
  do
  :: at = reserved;
     if
     :: memory[CONSUMED] > at
     :: at - memory[CONSUMED] >= CELLS -> at = 0; break
     :: else ->
        d_step {
          if
          :: reserved == at -> reserved++; has_place = true
          :: else
          fi
        };
        if
        :: has_place -> break
        :: else
        fi
     fi
  od
}

// code: shm_network.cpp: fetch_or(std::uint64_t{1} << (writer_ % 64)); area_.has_waiters.store(1);
// code: shm_network.cpp: has_waiters.store(1); std::atomic_thread_fence(std::memory_order_seq_cst);
inline wake_when_writable() {
  if
  :: flaw == FLAG_BEFORE_WAITER -> store(HAS_WAITERS, 1, true); d_step { drained; waiters = waiters | (1 << self) }
  :: else -> d_step { drained; waiters = waiters | (1 << self) }; store(HAS_WAITERS, 1, true)
  fi;
  fence_unless(NO_FENCE_AFTER_WAITER)
}

// code: ../../p2p/progress.cpp: networks.arm(); engine.backlog.wake_when_writable(); moved = thorough_step();
// code: shm_network.cpp: cell.stamp.store(stamp, std::memory_order_release); network_.bell_.ring(reader_);
proctype writer(byte self, count) {
  byte sent, at;
  bool has_place, was_armed;
  do
  :: sent == count -> break
  :: else ->
     reserve();
     if
     :: !has_place ->
        if
        :: flaw == WAITER_BEFORE_ARM -> wake_when_writable(); arm()
        :: else -> arm(); wake_when_writable()
        fi;
        if
        :: flaw != NO_SECOND_LOOK -> reserve()
        :: else
        fi;
        if
        :: !has_place -> sleep()
        :: else
        fi;
        disarm()
     :: else
     fi;
     if
     :: has_place ->
        store(DATA(at), 2 * (sent + 1) + self, false);
        store(STAMP(at), stamp_at(at), flaw != RELAXED_STAMP_STORE);
        d_step { sent++; at = 0; has_place = false };
        ring(READER)
     :: else
     fi
  od
}

// code: ring.hpp: consumed.store(at_, std::memory_order_release)
// code: shm_network.cpp: std::atomic_thread_fence(std::memory_order_seq_cst); if (area_.has_waiters.load(
// code: shm_network.cpp: area_.has_waiters.store(0); for (
inline wake_waiting_writers() {
  fence_unless(NO_FENCE_BEFORE_WAITERS);
  if
  :: load(HAS_WAITERS) ->
     store(HAS_WAITERS, 0, true);
     d_step { drained; woken = waiters; waiters = 0 };
     if
     :: woken & 1 -> ring(0)
     :: else
     fi;
     if
     :: woken & 2 -> ring(1)
     :: else
     fi;
     woken = 0
  :: else
  fi
}

// code: ring.hpp: cell.stamp.load(std::memory_order_acquire) == Ring::stamp_at(at_)
#define has_message (memory[STAMP(at)] == stamp_at(at))

proctype reader() {
  byte self = READER, at, data, woken, received[2];
  bool was_armed;
  do
  :: at == messages -> break
  :: else ->
     if
     :: flaw == RELAXED_STAMP_LOAD -> data = memory[DATA(at)]
     :: else
     fi;
     if
     :: has_message ->
        if
        :: flaw == RELAXED_CONSUMED && (at + 1) % tell_every == 0 -> store(CONSUMED, at + 1, false)
        :: else
        fi;
        d_step {
          data = (flaw == RELAXED_STAMP_LOAD -> data : memory[DATA(at)]);
          received[data % 2]++;
          assert(data / 2 == received[data % 2]);
          data = 0;
          at++
        };
        if
        :: at % tell_every == 0 -> store(CONSUMED, at, true); wake_waiting_writers()
        :: else
        fi
     :: else ->
        arm();
        if
        :: has_message && flaw != NO_SECOND_LOOK
        :: else -> sleep()
        fi;
        disarm()
     fi
  od
}

init {
  atomic {
    c_code {
      now.flaw = atoi(getenv("FLAW"));
      now.messages = atoi(getenv("MESSAGES"));
      now.tell_every = atoi(getenv("TELL_EVERY"));
      now.on_sockets = atoi(getenv("ON_SOCKETS"));
    };
    run memory_system();
    run writer(0, messages - messages / 2);
    run writer(1, messages / 2);
    run reader()
  }
}
