#include "libmpi/op/op.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>

#include "libmpi/datatype/host_items.hpp"
#include "libmpi/op/gpu_kernels.hpp"
#include "libmpi/op/kernels.hpp"
#include "libmpi/support/error.hpp"
#include "libmpi/support/handles.hpp"

namespace mpid::op {
namespace {

struct NamedOp {
  OpId id;
  const char* name;
};

constexpr NamedOp named_ops[] = {
    {OpId::sum, "MPI_SUM"},
    {OpId::min, "MPI_MIN"},
    {OpId::max, "MPI_MAX"},
    {OpId::product, "MPI_PROD"},
    {OpId::bit_and, "MPI_BAND"},
    {OpId::bit_or, "MPI_BOR"},
    {OpId::bit_xor, "MPI_BXOR"},
    {OpId::logical_and, "MPI_LAND"},
    {OpId::logical_or, "MPI_LOR"},
    {OpId::logical_xor, "MPI_LXOR"},
    {OpId::min_location, "MPI_MINLOC"},
    {OpId::max_location, "MPI_MAXLOC"},
    {OpId::replace, "MPI_REPLACE"},
    {OpId::no_op, "MPI_NO_OP"},
};

void check_suits(const Op& op, const datatype::Datatype& type) {
  const datatype::Datatype* element = type.made_of();
  if (element == nullptr) {
    if (type.size() == 0) return;
    fail(ErrorCode::op, "{} needs a datatype that is built from one predefined type", name_of(op.id()));
  }
  if (op.kernel(*element) == nullptr) {
    fail(ErrorCode::op, "{} is not defined for {}", name_of(op.id()), element->predefined()->name);
  }
}

// The kernel of MPI_REPLACE and MPI_NO_OP. An element's size is 1, or an even number up to 32.
template <bool from_left, Count element_bytes>
void select_operand(const void* left, const void* right, void* out, Count count) {
  const void* from = from_left ? left : right;
  if (from != out) std::memcpy(out, from, static_cast<std::size_t>(count * element_bytes));
}

template <bool from_left, Count element_bytes = 32>
Kernel selecting_kernel(Count size) {
  if constexpr (element_bytes == 0) {
    return select_operand<from_left, 1>;
  } else {
    return size == element_bytes ? select_operand<from_left, element_bytes>
                                 : selecting_kernel<from_left, element_bytes - 2>(size);
  }
}

// Data with gaps is packed, combined and unpacked in pieces of this size.
constexpr std::uint64_t staging_bytes = 4096;
using Staging = std::array<std::byte, staging_bytes>;

// Calls `combine(offset, bytes, count)` for pieces of whole elements.
template <class Combine>
void in_pieces(std::uint64_t bytes, const datatype::Datatype& element, const Combine& combine) {
  const auto size = static_cast<std::uint64_t>(element.size());
  const std::uint64_t step = staging_bytes - (staging_bytes % size);
  for (std::uint64_t offset = 0; offset < bytes; offset += step) {
    const std::uint64_t piece = std::min(step, bytes - offset);
    combine(offset, piece, static_cast<Count>(piece / size));
  }
}

void apply_predefined(const Op& op, const void* left, const void* right, void* out, Count count,
                      const datatype::Datatype& type) {
  if (type.predefined() != nullptr) {
    if (const Kernel direct = find_kernel(op.id(), *type.predefined(), Spacing::padded))
      return direct(left, right, out, count);
  }
  const datatype::Datatype& element = *type.made_of();
  const Kernel kernel = op.kernel(element);
  const Buffer result = type.host_buffer(out, count);
  const Buffer first = type.host_buffer(left, count);
  const Buffer second = type.host_buffer(right, count);
  if (result.layout == nullptr)
    return kernel(first.base, second.base, result.base, count * (type.size() / element.size()));
  Staging first_piece;
  Staging second_piece;
  in_pieces(result.bytes, element, [&](std::uint64_t offset, std::uint64_t bytes, Count elements) {
    first.pack(offset, {first_piece.data(), bytes});
    second.pack(offset, {second_piece.data(), bytes});
    kernel(first_piece.data(), second_piece.data(), second_piece.data(), elements);
    result.unpack(offset, {second_piece.data(), bytes});
  });
}

void copy_values(const void* from, void* to, Count count, const datatype::Datatype& type) {
  const Buffer source = type.buffer(from, count);
  copy_stream(source, type.buffer(to, count), source.bytes);
}

// A user's function can only overwrite its right operand.
void apply_into_left(const Op& op, void* left, const void* right, Count count, const datatype::Datatype& type) {
  const datatype::ItemStorage copy(count, type);
  op.apply(left, right, copy.base(), count, type);
  copy_values(copy.base(), left, count, type);
}

// Returns false if no operand lies on a GPU. A user's function gets copies on the host.
bool apply_for_gpu(const Op& op, const void* left, const void* right, void* out, Count count,
                   const datatype::Datatype& type) {
  const Buffer first = type.buffer(left, count);
  const Buffer second = type.buffer(right, count);
  const Buffer result = type.buffer(out, count);
  if (!first.is_on_gpu() && !second.is_on_gpu() && !result.is_on_gpu()) return false;
  if (memory::Gpu* gpu = gpu_that_combines(op, type, {first, second, result})) {
    combine_on(*gpu, op, type, first, second, result);
    return true;
  }
  const datatype::ItemStorage values(count, type);
  copy_values(right, values.base(), count, type);
  op.apply(datatype::HostItems(left, count, type).base(), values.base(), count, type);
  copy_values(values.base(), out, count, type);
  return true;
}

}  // namespace

void Op::check_reduces(const datatype::Datatype& type) const {
  if (is_user_defined()) return;
  if (id_ == OpId::replace || id_ == OpId::no_op) fail(ErrorCode::op, "{} is only for one-sided calls", name_of(id_));
  check_suits(*this, type);
}

void Op::check_accumulates(const datatype::Datatype& type) const {
  if (is_user_defined()) fail(ErrorCode::op, "one-sided calls take only predefined operations");
  check_suits(*this, type);
}

Kernel Op::kernel(const datatype::Datatype& element) const {
  if (id_ == OpId::replace) return selecting_kernel<true>(element.size());
  if (id_ == OpId::no_op) return selecting_kernel<false>(element.size());
  return find_kernel(id_, *element.predefined(), Spacing::packed);
}

void Op::apply(const void* in, void* inout, Count count, const datatype::Datatype& type) const {
  apply(in, inout, inout, count, type);
}

void Op::apply(const void* left, const void* right, void* out, Count count, const datatype::Datatype& type) const {
  if (count == 0 || type.size() == 0) return;
  if (memory::may_have_driver() && apply_for_gpu(*this, left, right, out, count, type)) return;
  if (!is_user_defined()) return apply_predefined(*this, left, right, out, count, type);
  if (out == right) return function_(left, out, count, type);
  if (out == left) return apply_into_left(*this, out, right, count, type);
  copy_values(right, out, count, type);
  function_(left, out, count, type);
}

void Op::accumulate(std::span<const std::byte> piece, const Buffer& target, std::uint64_t offset,
                    const datatype::Datatype& element) const {
  if (id_ == OpId::no_op || piece.empty()) return;
  if (id_ == OpId::replace) return target.unpack(offset, piece);
  const Kernel combine = kernel(element);
  if (target.layout == nullptr) {
    return combine(piece.data(), target.base + offset, target.base + offset, std::ssize(piece) / element.size());
  }
  Staging values;
  in_pieces(piece.size(), element, [&](std::uint64_t done, std::uint64_t bytes, Count elements) {
    target.pack(offset + done, {values.data(), bytes});
    combine(piece.data() + done, values.data(), values.data(), elements);
    target.unpack(offset + done, {values.data(), bytes});
  });
}

void create_predefined_ops() {
  for (const NamedOp& op : named_ops) handles.predefine(static_cast<HandleIndex>(op.id), *make_ref<Op>(op.id).leak());
}

const char* name_of(OpId id) { return std::ranges::find(named_ops, id, &NamedOp::id)->name; }

Op& predefined_op(OpId id) {
  auto* op = handles.find<Op>(static_cast<HandleIndex>(id));
  if (op == nullptr) fail(ErrorCode::intern, "there is no predefined operation {}", static_cast<HandleIndex>(id));
  return *op;
}

}  // namespace mpid::op
