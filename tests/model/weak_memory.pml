// Memory of WORDS bytes, as RANKS cores of ARM may see it. A store waits in its rank's buffer, and leaves it in any
// order, except that a release store leaves after all earlier ones. A fence waits until the buffer is drained.
// A model runs a process that loops over LEAVE for each rank and address.

byte memory[WORDS];

typedef Buffer {
  short waiting;      // a bit for each address
  byte value[WORDS];
  short after[WORDS]  // the stores that must leave first
};
Buffer buffer[RANKS];

#define WAITS(address) ((buffer[self].waiting >> (address)) & 1)
#define load(address) (WAITS(address) -> buffer[self].value[address] : memory[address])
#define drained (buffer[self].waiting == 0)

inline store(address, new_value, is_release) {
  d_step {
    !WAITS(address);
    buffer[self].after[address] = (is_release -> buffer[self].waiting : 0);
    buffer[self].value[address] = new_value;
    buffer[self].waiting = buffer[self].waiting | (1 << (address))
  }
}

#define LEAVE(rank, address) \
  :: d_step { ((buffer[rank].waiting >> address) & 1) && !buffer[rank].after[address]; leave(rank, address) }

inline leave(rank, address) {
  memory[address] = buffer[rank].value[address];
  buffer[rank].value[address] = 0;
  buffer[rank].waiting = buffer[rank].waiting & ~(1 << address);
  for (other : 0 .. WORDS - 1) { buffer[rank].after[other] = buffer[rank].after[other] & ~(1 << address) };
  other = 0
}
