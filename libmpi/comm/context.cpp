#include "libmpi/comm/context.hpp"

#include "libmpi/p2p/processes.hpp"

namespace mpid::comm {
namespace {

// The output function of the SplitMix64 generator: one to one, and each bit affects all others.
std::uint64_t scrambled(std::uint64_t bits) {
  bits += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

}  // namespace

p2p::Context mix(p2p::Context context, std::uint64_t value) {
  return scrambled(scrambled(context) ^ value) & ~purpose_mask;
}

p2p::Context mix_process(p2p::Context context, transport::ProcessIndex process) {
  const transport::ProcessId id = p2p::id_of(process);
  return mix(mix(context, id.world), id.rank);
}

p2p::Context mix_group(p2p::Context context, const Group& group) {
  for (int rank = 0; rank < group.size(); ++rank) context = mix_process(context, group.process(rank));
  return context;
}

p2p::Context mix_text(p2p::Context context, std::string_view text) {
  for (const char letter : text) context = mix(context, static_cast<unsigned char>(letter));
  return mix(context, text.size());
}

p2p::Context fresh_context() {
  static std::uint64_t count = 0;
  return mix(mix_process(0, p2p::own_process()), ++count);
}

}  // namespace mpid::comm
