#include "libmpi/comm/context.hpp"

#include "libmpi/p2p/processes.hpp"

namespace mpid {
namespace {

// The output function of the SplitMix64 generator: one to one, and each bit affects all others.
std::uint64_t scrambled(std::uint64_t bits) {
  bits += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

}  // namespace

Context mix(Context context, std::uint64_t value) { return scrambled(scrambled(context) ^ value) & ~purpose_mask; }

Context mix_process(Context context, ProcessIndex process) {
  const ProcessId id = id_of(process);
  return mix(mix(context, id.world), id.rank);
}

Context mix_group(Context context, const Group& group) {
  for (int rank = 0; rank < group.size(); ++rank) context = mix_process(context, group.process(rank));
  return context;
}

Context mix_text(Context context, std::string_view text) {
  for (const char letter : text) context = mix(context, static_cast<unsigned char>(letter));
  return mix(context, text.size());
}

Context fresh_context() {
  static std::uint64_t count = 0;
  return mix(mix_process(0, own_process()), ++count);
}

}  // namespace mpid
