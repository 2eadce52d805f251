#include "libmpi/op/gpu_kernels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <string_view>

#include "libmpi/memory/gpu.hpp"
#include "libmpi/memory/gpu_layout.hpp"
#include "libmpi/memory/kernel.hpp"

namespace mpid::op {
namespace {

using datatype::Scalar;

// How a kernel handles one scalar. Those of less than 32 bits are widened to that.
struct Form {
  Scalar scalar;
  std::string_view name;
  std::uint64_t bytes;
  std::string_view stored;       // PTX's type for loads and stores
  std::string_view computed;     // and for arithmetic
  std::string_view widening{};   // of the register {0}
  std::string_view narrowing{};  // of %r0

  bool is_real() const { return computed.starts_with('f'); }
};

constexpr Form forms[] = {
    {Scalar::int8, "int8", 1, "s8", "s32"},
    {Scalar::int16, "int16", 2, "s16", "s32"},
    {Scalar::int32, "int32", 4, "s32", "s32"},
    {Scalar::int64, "int64", 8, "s64", "s64"},
    {Scalar::uint8, "uint8", 1, "u8", "u32"},
    {Scalar::uint16, "uint16", 2, "u16", "u32"},
    {Scalar::uint32, "uint32", 4, "u32", "u32"},
    {Scalar::uint64, "uint64", 8, "u64", "u64"},
    {Scalar::real32, "float", 4, "f32", "f32"},
    {Scalar::real64, "double", 8, "f64", "f64"},
    {Scalar::real16, "float16", 2, "u16", "f32", "  cvt.u16.u32 %h, {0};\n  cvt.f32.f16 {0}, %h;\n",
     "  cvt.rn.f16.f32 %h, %r0;\n  cvt.u32.u16 %r0, %h;\n"},
    // Only recent devices have instructions for it. This rounds as BrainFloat does.
    {Scalar::brain16, "bfloat16", 2, "u16", "f32", "  shl.b32 {0}, {0}, 16;\n",
     R"(  setp.nan.f32 %p, %r0, %r0;
  shr.u32 %r1, %r0, 16;
  and.b32 %r1, %r1, 1;
  add.u32 %r0, %r0, %r1;
  add.u32 %r0, %r0, 32767;
  shr.u32 %r0, %r0, 16;
  selp.b32 %r0, 32767, %r0, %p;
)"},
};

// A complex sum is one of reals. Pairs and complex products are left to the host.
const Form* form_for(const Op& op, const datatype::Datatype& type) {
  if (op.is_user_defined() || op.id() >= OpId::min_location || type.made_of() == nullptr) return nullptr;
  const datatype::Predefined& element = *type.made_of()->predefined();
  if (element.family == datatype::Family::complex && op.id() != OpId::sum) return nullptr;
  const Form* form = std::ranges::find(forms, element.scalar, &Form::scalar);
  return form != std::end(forms) ? form : nullptr;
}

// {0} = {0} op {1}, where {2} is their type and {3} their number of bits.
std::string_view instructions_of(OpId op, const Form& form) {
  switch (op) {
    case OpId::sum:
      return form.is_real() ? "add.rn.{2} {0}, {0}, {1};" : "add.{2} {0}, {0}, {1};";
    case OpId::product:
      return form.is_real() ? "mul.rn.{2} {0}, {0}, {1};" : "mul.lo.{2} {0}, {0}, {1};";
    case OpId::min:
      return "setp.lt.{2} %p, {0}, {1};\n  selp.b{3} {0}, {0}, {1}, %p;";
    case OpId::max:
      return "setp.gt.{2} %p, {0}, {1};\n  selp.b{3} {0}, {0}, {1}, %p;";
    case OpId::bit_and:
      return "and.b{3} {0}, {0}, {1};";
    case OpId::bit_or:
      return "or.b{3} {0}, {0}, {1};";
    case OpId::bit_xor:
      return "xor.b{3} {0}, {0}, {1};";
    case OpId::logical_and:
      return "setp.ne.{2} %p, {0}, 0;\n  setp.ne.{2} %q, {1}, 0;\n  and.pred %p, %p, %q;\n  selp.b{3} {0}, 1, 0, %p;";
    case OpId::logical_or:
      return "setp.ne.{2} %p, {0}, 0;\n  setp.ne.{2} %q, {1}, 0;\n  or.pred %p, %p, %q;\n  selp.b{3} {0}, 1, 0, %p;";
    default:
      return "setp.ne.{2} %p, {0}, 0;\n  setp.ne.{2} %q, {1}, 0;\n  xor.pred %p, %p, %q;\n  selp.b{3} {0}, 1, 0, %p;";
  }
}

// The arguments are the left operand, the right one and the result.
std::string combining_kernel(OpId op, const Form& form) {
  const bool is_wide = form.bytes == 8;
  const std::string_view left = is_wide ? "%d0" : "%r0";
  const std::string_view right = is_wide ? "%d1" : "%r1";
  const auto load = [&](std::string_view value, int argument) {
    return fmt::format("  mad.lo.u64 %d2, %index, {}, %argument{};\n  ld.global.{} {}, [%d2];\n{}", form.bytes,
                       argument, form.stored, value, fmt::format(fmt::runtime(form.widening), value));
  };
  return fmt::format(
      "{}{}  {}\n{}  mad.lo.u64 %d2, %index, {}, %argument2;\n  st.global.{} [%d2], {};", load(left, 0), load(right, 1),
      fmt::format(fmt::runtime(instructions_of(op, form)), left, right, form.computed, is_wide ? 64 : 32),
      form.narrowing, form.bytes, form.stored, left);
}

}  // namespace

memory::Gpu* gpu_that_combines(const Op& op, const datatype::Datatype& type, std::initializer_list<Buffer> buffers) {
  const Form* form = form_for(op, type);
  if (form == nullptr || !type.dense()) return nullptr;
  memory::Gpu* common = nullptr;
  for (const Buffer& buffer : buffers) {
    if (buffer.bytes == 0) continue;
    if (!buffer.is_on_gpu() || memory::as_argument(buffer.base) % form->bytes != 0) return nullptr;
    memory::Gpu* gpu = &memory::gpu_of(buffer);
    if (const memory::Gpu* other = std::exchange(common, gpu); other != nullptr && other != gpu) return nullptr;
  }
  return common;
}

void combine_on(memory::Gpu& gpu, const Op& op, const datatype::Datatype& type, const Buffer& left, const Buffer& right,
                const Buffer& out) {
  const Form& form = *form_for(op, type);
  const std::uint64_t arguments[] = {memory::as_argument(left.base), memory::as_argument(right.base),
                                     memory::as_argument(out.base)};
  gpu.start_kernel(
      fmt::format("mpid_{}_{}", name_of(op.id()), form.name), [&] { return combining_kernel(op.id(), form); },
      out.bytes / form.bytes, arguments);
  gpu.finish();
}

}  // namespace mpid::op
