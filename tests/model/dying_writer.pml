// The inbox of ring.pml, whose writer 0 is killed at any step. Nobody sleeps here.
//
// Checked: all messages of writer 1 arrive, and those of both are whole and in their writer's order.

#define CELLS 2
#define READER 2
#define RANKS 3

// Set from the environment.
byte flaw;
byte messages;    // of writer 1
byte tell_every;  // cells

#define NO_CLAIM 1
#define NO_WITHDRAWAL 2
#define NO_SECOND_LOOK 3
#define NO_STAMP_ON_SKIP 4
#define RELAXED_CLAIM 5

// Addresses.
#define STAMP(at) ((at) % CELLS)
#define DATA(at) (CELLS + (at) % CELLS)
#define CONSUMED (2 * CELLS)
#define CLAIM(writer) (CONSUMED + 1 + (writer))
#define WORDS CLAIM(2)

#include "weak_memory.pml"

byte reserved;
bool is_killed, has_left;

#define stamp_at(at) (1 + ((at) / CELLS) % 2)
#define is_full(at) ((at) - memory[CONSUMED] >= CELLS)

#define LEAVE_ANY(rank) \
  LEAVE(rank, 0) LEAVE(rank, 1) LEAVE(rank, 2) LEAVE(rank, 3) LEAVE(rank, 4) LEAVE(rank, 5) LEAVE(rank, 6)

proctype memory_system() {
  byte other;
end:
  do
  LEAVE_ANY(0) LEAVE_ANY(1) LEAVE_ANY(READER)
  od
}

// A process has made all its stores by the time that its parent learns of its end.
proctype supervisor() {
  is_killed = true;
  buffer[0].waiting == 0 -> has_left = true
}

// code: ring.hpp: claim_.word->store(has_room ? claim_.of(reserved_.cells) : 0, std::memory_order_release);
// code: ring.hpp: compare_exchange_weak(reserved_, slot.end, std::memory_order_acq_rel)
proctype writer(byte self, count) {
  byte sent, at;
  bool has_place;
  {
    do
    :: sent == count -> break
    :: else ->
       at = reserved;
       if
       :: memory[CONSUMED] > at
       :: is_full(at) ->
          if
          :: flaw != NO_WITHDRAWAL -> store(CLAIM(self), 0, true)
          :: else
          fi;
          !is_full(reserved)
       :: else ->
          store(CLAIM(self), (flaw == NO_CLAIM -> 0 : at + 1), flaw != RELAXED_CLAIM);
          d_step { drained; has_place = reserved == at; reserved = reserved + has_place };
          if
          :: has_place ->
             store(DATA(at), 2 * (sent + 1) + self, false);
             store(STAMP(at), stamp_at(at), true);
             d_step { sent++; has_place = false }
          :: else
          fi
       fi;
       at = 0
    od
  } unless { self == 0 && is_killed }
}

#define has_message (memory[STAMP(at)] == stamp_at(at))

// code: shm_network.cpp: suspect_until_ = area_.inbox.reserved.load().cells;
// code: shm_network.cpp: claim.word->load() == claim.of(inbox.cells_read()) && segment_.doorbell(writer).has_left.load() == 0
// code: shm_network.cpp: if (inbox.next_cell() == nullptr) inbox.skip_cell();
// code: ring.hpp: stamp.store(Ring::stamp_at(at_), std::memory_order_relaxed); ++at_.cells;
proctype reader() {
  byte self = READER, at, data, suspect_until, received[2];
  bool knows_of_loss;
  do
  :: received[1] == messages -> break
  :: has_message ->
     d_step {
       data = memory[DATA(at)];
       received[data % 2]++;
       assert(data / 2 == received[data % 2]);
       data = 0;
       at++
     };
     if
     :: at % tell_every == 0 -> store(CONSUMED, at, true)
     :: else
     fi
  :: d_step { has_left && !knows_of_loss; knows_of_loss = true; suspect_until = reserved }
  :: !has_message && at < suspect_until ->
     if
     :: memory[CLAIM(1)] == at + 1 -> memory[CLAIM(1)] != at + 1 || has_message
     :: else ->
        if
        :: has_message && flaw != NO_SECOND_LOOK
        :: else ->
           if
           :: flaw != NO_STAMP_ON_SKIP -> store(STAMP(at), stamp_at(at), false)
           :: else
           fi;
           at++;
           store(CONSUMED, at, true);
           drained
        fi
     fi
  od
}

init {
  atomic {
    c_code {
      now.flaw = atoi(getenv("FLAW"));
      now.messages = atoi(getenv("MESSAGES"));
      now.tell_every = atoi(getenv("TELL_EVERY"));
    };
    run memory_system();
    run supervisor();
    run writer(0, 3);
    run writer(1, messages);
    run reader()
  }
}
