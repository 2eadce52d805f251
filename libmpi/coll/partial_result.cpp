#include "libmpi/coll/partial_result.hpp"

#include "libmpi/coll/on_arrival.hpp"
#include "libmpi/support/tuning.hpp"

namespace mpid::coll {
namespace {

// Combines a message with our items as it arrives, straight out of the transport's memory.
class CombiningLayout final : public Layout {
 public:
  CombiningLayout(op::Kernel kernel, Count item_bytes, const std::byte* ours, bool ours_on_left)
      : kernel_(kernel), item_bytes_(item_bytes), ours_(ours), ours_on_left_(ours_on_left) {}

  void pack(const std::byte* base, std::uint64_t offset, std::span<std::byte> piece) const override {
    std::memcpy(piece.data(), base + offset, piece.size());
  }

  void unpack(std::byte* base, std::uint64_t offset, std::span<const std::byte> piece) const override {
    const std::byte* ours = ours_ + offset;
    kernel_(ours_on_left_ ? ours : piece.data(), ours_on_left_ ? piece.data() : ours, base + offset,
            std::ssize(piece) / item_bytes_);
  }

 private:
  op::Kernel kernel_;
  Count item_bytes_;
  const std::byte* ours_;
  bool ours_on_left_;
};

}  // namespace

Blocks ItemArrays::take(int copies, Count count) const {
  const datatype::Datatype::Span span =
      type_.dense() ? datatype::Datatype::Span{type_.true_lower_bound(), count * type_.size()} : type_.span(count);
  // The base address must be aligned as a user's would be, wherever the data starts.
  const Count lead = span.offset & static_cast<Count>(Scratch::alignment - 1);
  const auto stride = static_cast<Count>(Scratch::aligned(lead + span.bytes));
  std::byte* memory = schedule_.scratch().take(copies * stride, schedule_.reduction().gpu);
  return {.first = {datatype::Datatype::displaced(memory, lead - span.offset)}, .stride_bytes = stride};
}

void PartialResult::exchange_and_combine(int member) {
  schedule_.send(team_[member], current(all()));
  combine_with(member, all(), true);
}

void PartialResult::combine_with(int member, ItemRange range, bool being_sent) {
  const Reduction& reduction = schedule_.reduction();
  const bool ours_on_left = team_.self < member;
  const std::byte* ours = arrays_.at(items_.input, range.first);
  std::byte* out = arrays_.at(output_array(), range.first);
  const std::uint64_t bytes = arrays_.bytes(range.count());
  items_.input = items_.output;

  if (bytes >= tuning.local_coll.combine_on_arrival_min_bytes && reduction.kernel != nullptr &&
      reduction.gpu == nullptr && !(being_sent && ours == out) && can_combine_on_arrival(*reduction.type)) {
    const auto& layout =
        schedule_.scratch().make<CombiningLayout>(reduction.kernel, reduction.type->size(), ours, ours_on_left);
    schedule_.receive(team_[member], {out, bytes, &layout});
    schedule_.await();
    return;
  }
  if (range.count() > arriving_room_) {
    arriving_ = arrays_.take(range.count());
    arriving_room_ = range.count();
  }
  schedule_.receive(team_[member], arrays_.buffer(arriving_, range.count()));
  schedule_.await();
  schedule_.combine({ours_on_left ? ours : arriving_, ours_on_left ? arriving_ : ours, out, range.count()});
}

std::byte* PartialResult::output_array() {
  if (!std::exchange(has_output_, true)) items_.output = arrays_.take(items_.count);
  return items_.output;
}

}  // namespace mpid::coll
