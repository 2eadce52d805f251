#include "libmpi/datatype/bounds_rules.hpp"

#include <algorithm>

#include "libmpi/datatype/definition.hpp"

namespace mpid::datatype {
namespace {

using Padding = BoundsRules::Padding;
using EmptyTypes = BoundsRules::EmptyTypes;

bool is_one_of(Combiner combiner, std::initializer_list<Combiner> combiners) {
  return std::find(combiners.begin(), combiners.end(), combiner) != combiners.end();
}

BoundsRules rules_of_open_mpi(const Definition& definition) {
  const bool ignores = is_one_of(definition.combiner, {Combiner::contiguous, Combiner::indexed, Combiner::hindexed});
  return {.padding = Padding::after_each_block, .empty_types = ignores ? EmptyTypes::ignored : EmptyTypes::count};
}

// MPICH treats a type that wraps one item, with the same displacement and bounds, as that item's type.
const Datatype* unwrapped(const Datatype* type) {
  while (type->predefined() == nullptr && type->definition() != nullptr && type->map().members.size() == 1) {
    const Member& member = type->map().members[0];
    const Datatype& item = *member.type;
    if (member.count != 1 || item.lower_bound() != type->lower_bound() || item.extent() != type->extent() ||
        item.true_lower_bound() != type->true_lower_bound()) {
      break;
    }
    type = &item;
  }
  return type;
}

bool is_marker(const Datatype& type) { return type.predefined() != nullptr && type.size() == 0; }

bool mixes_types(const Definition& definition) {
  const Datatype* first = nullptr;
  for (const Ref<const Datatype>& type : definition.types) {
    if (is_marker(*type)) continue;
    if (first == nullptr) first = unwrapped(type.get());
    if (unwrapped(type.get()) != first) return true;
  }
  return false;
}

bool structure_has_data(const Definition& definition) {
  for (std::size_t i = 0; i < definition.types.size(); ++i) {
    if (definition.array(1)[i] != 0 && definition.types[i]->size() != 0) return true;
  }
  return false;
}

// The rules of MPICH's default datatype engine, yaksa.
BoundsRules rules_of_mpich(const Definition& definition) {
  const bool is_structure = definition.combiner == Combiner::structure;
  const bool counts = definition.combiner == Combiner::dup || (is_structure && structure_has_data(definition));
  return {.padding = is_structure && mixes_types(definition) ? Padding::at_end : Padding::none,
          .empty_types = counts ? EmptyTypes::count : EmptyTypes::ignored,
          .empty_blocks_count = is_one_of(definition.combiner, {Combiner::vector, Combiner::hvector,
                                                                Combiner::indexed_block, Combiner::hindexed_block}),
          .marks_are_inherited = false};
}

}  // namespace

BoundsRules bounds_rules_for(const Definition& definition) {
  if (definition.convention == Convention::open_mpi) return rules_of_open_mpi(definition);
  return definition.convention == Convention::mpich ? rules_of_mpich(definition) : BoundsRules{};
}

}  // namespace mpid::datatype
