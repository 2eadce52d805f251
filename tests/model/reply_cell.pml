// Two ranks that send each other short frames, through their pair rings and the reply cell (libmpi/transport/shm).
//
// Checked: no frame is skipped, doubled or torn, whichever way it takes. ring.pml has the rings' data, their
// reuse and the sleep, so a cell here is one word, and is used once.

#define RANKS 2
#define MESSAGES 3  // from each

byte flaw;  // set from the environment

#define RELAXED_REPLY_CELL_STAMP 1
#define RELAXED_RING_STAMP 2
#define REPLY_CELL_BEFORE_RING 3
#define NO_PLACE 4

// Addresses.
#define STAMP 0
#define DATA 1
#define PLACE 2
#define CELL(writer, at) (3 + (writer) * MESSAGES + (at))
#define WORDS CELL(RANKS, 0)

#include "weak_memory.pml"

#define LEAVE_ANY(rank) \
  LEAVE(rank, STAMP) LEAVE(rank, DATA) LEAVE(rank, PLACE) \
  LEAVE(rank, CELL(rank, 0)) LEAVE(rank, CELL(rank, 1)) LEAVE(rank, CELL(rank, 2))

proctype memory_system() {
  byte other;
end:
  do
  LEAVE_ANY(0) LEAVE_ANY(1)
  od
}

// code: shm_network.cpp: publish(*reply, reply_cell_.own_stamp(), header, static_cast<std::uint16_t>(ring_.cells_written()));
// code: shm_network.cpp: cell.writer = writer; cell.stamp.store(stamp, std::memory_order_release);
inline send() {
  if
  :: has_turn ->
     store(DATA, sent + 1, false);
     store(PLACE, cells_written, false);
     store(STAMP, self + 1, flaw != RELAXED_REPLY_CELL_STAMP);
     d_step { has_turn = false; sent++ }
  :: true ->  // a longer frame takes the ring even on its turn
     store(CELL(self, cells_written), sent + 1, flaw != RELAXED_RING_STAMP);
     d_step { cells_written++; sent++ }
  fi
}

// code: reply_cell.hpp: watched_->stamp.load(std::memory_order_acquire) != (own_stamp_ ^ 3)) return nullptr;
// code: reply_cell.hpp: watched_->writer == static_cast<std::uint16_t>(cells_read)
inline look_at_reply_cell() {
  arrived = !has_turn && load(STAMP) == 2 - self;
  arrived = arrived && (load(PLACE) == cells_read || flaw == NO_PLACE)
}

inline look_at_ring() { cell = memory[CELL(1 - self, cells_read)] }

// code: shm_network.hpp: input.ring.next_cell(); if (const Cell* reply = input.neighbour->reply_cell.arrival(
inline poll() {
  if
  :: flaw == REPLY_CELL_BEFORE_RING -> look_at_reply_cell(); look_at_ring()
  :: else -> look_at_ring(); look_at_reply_cell()
  fi;
  d_step {
    if
    :: arrived -> received++; assert(load(DATA) == received); has_turn = true
    :: !arrived && cell -> received++; assert(cell == received); cells_read++
    :: else
    fi;
    arrived = false;
    cell = 0
  }
}

proctype rank(byte self) {
  byte sent, received, cells_written, cells_read, cell;
  bool arrived, has_turn = self;
  do
  :: sent < MESSAGES -> send()
  :: received < MESSAGES -> poll()
  :: sent == MESSAGES && received == MESSAGES -> break
  od
}

init {
  atomic {
    c_code { now.flaw = atoi(getenv("FLAW")); };
    run memory_system();
    run rank(0);
    run rank(1)
  }
}
