#include "libmpi/check/intervals.hpp"

namespace mpid::check {

std::vector<Range> runs_of(const watch::Part& part, Count origin, std::size_t most) {
  constexpr Count step_bytes = 64 << 10;
  const Count bytes = part.bytes() * part.blocks;
  std::vector<Range> runs;
  const auto add = [&](Count offset, Count length) {
    const bool continues = !runs.empty() && runs.back().end == origin + offset;
    if (!continues) runs.push_back({origin + offset});
    runs.back().end = origin + offset + length;
  };
  if (bytes != 0 && part.type->dense()) add(part.type->true_lower_bound(), bytes);
  for (Count done = 0; done < bytes && !part.type->dense(); done += step_bytes) {
    part.type->for_each_run(done, std::min(step_bytes, bytes - done), add);
    if (runs.size() > most) return {};
  }
  std::ranges::sort(runs);
  return runs;
}

}  // namespace mpid::check
