// Reduction operations.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "libmpi/datatype/datatype.hpp"
#include "libmpi/support/object.hpp"

namespace mpid::op {

// The values are the operations' handles in the standard ABI.
enum class OpId : HandleIndex {  // NOLINT(performance-enum-size)
  user = 0,
  sum = 33,
  min,
  max,
  product,
  bit_and = 40,
  bit_or,
  bit_xor,
  logical_and = 48,
  logical_or,
  logical_xor,
  min_location = 56,
  max_location,
  replace = 60,
  no_op,
};

// out[i] = left[i] op right[i], on packed values at any alignment. `out` may be `left` or `right`; no other overlap.
using Kernel = void (*)(const void* left, const void* right, void* out, Count count);

class Op final : public Object {
 public:
  static constexpr ObjectKind object_kind = ObjectKind::op;
  // Called with the engine lock held. The binding releases the lock around the user's own function.
  using UserFunction = std::function<void(const void* in, void* inout, Count count, const datatype::Datatype& type)>;

  explicit Op(OpId id) : Object(object_kind), id_(id), commutative_(id != OpId::replace && id != OpId::no_op) {}
  Op(UserFunction function, bool commutative)
      : Object(object_kind), commutative_(commutative), function_(std::move(function)) {}

  OpId id() const { return id_; }
  bool is_user_defined() const { return id_ == OpId::user; }
  bool commutative() const { return commutative_; }
  void set_function(UserFunction function) { function_ = std::move(function); }

  // Each fails with ErrorCode::op unless the operation suits the type, or the made_of() of a derived type. MPI_REPLACE
  // and MPI_NO_OP are only for accumulates, and a user's operation is only for reductions, of any type.
  void check_reduces(const datatype::Datatype& type) const;
  void check_accumulates(const datatype::Datatype& type) const;

  // inout = in op inout, and out = left op right. These are base addresses, as a user would pass them with `type`;
  // gaps are never written. `out` may be `left` or `right`. Only a lack of memory or a GPU's error throws.
  void apply(const void* in, void* inout, Count count, const datatype::Datatype& type) const;
  void apply(const void* left, const void* right, void* out, Count count, const datatype::Datatype& type) const;

  // The loop for packed elements of a predefined type. Null if the operation does not suit the type, or is a user's.
  Kernel kernel(const datatype::Datatype& element) const;
  // Combines `piece`, whole elements, into `target` from `offset` of its stream on: target = piece op target.
  // Both lie on the host.
  void accumulate(std::span<const std::byte> piece, const Buffer& target, std::uint64_t offset,
                  const datatype::Datatype& element) const;

 private:
  OpId id_ = OpId::user;
  bool commutative_;
  UserFunction function_;
};

void create_predefined_ops();  // after create_predefined_datatypes()

Op& predefined_op(OpId id);
const char* name_of(OpId id);  // of a predefined one

}  // namespace mpid::op
