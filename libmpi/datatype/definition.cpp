#include "libmpi/datatype/definition.hpp"

#include <utility>

#include "libmpi/datatype/arrays.hpp"
#include "libmpi/datatype/type_map_builder.hpp"
#include "libmpi/support/error.hpp"

namespace mpid::datatype {
namespace {

Count count_of(const Definition& definition) {
  const Count count = definition.number(0);
  if (count < 0) fail(ErrorCode::count, "the count {} is negative", count);
  return count;
}

TypeMap one_block(const Definition& definition, const Block& block) {
  TypeMapBuilder builder{bounds_rules_for(definition)};
  builder.add(*definition.types[0], block);
  return builder.finish();
}

TypeMap strided(const Definition& definition, Count unit_bytes) {
  const Count repeats = count_of(definition);
  const Count stride = repeats > 1 ? checked_product(definition.number(2), unit_bytes) : 0;
  return one_block(definition, {.length = definition.number(1), .repeats = repeats, .stride = stride});
}

// All indexed forms and structures. A single length or type serves every block.
TypeMap listed(const Definition& definition, Count unit_bytes) {
  const std::vector<Count>& lengths = definition.array(1);
  const std::vector<Count>& displacements = definition.array(2);
  TypeMapBuilder builder{bounds_rules_for(definition)};
  if (displacements.empty() && !definition.types.empty()) {
    builder.add(*definition.types[0],
                {.length = lengths.empty() ? 0 : lengths[0], .repeats = 0});  // adds nothing, but checks the arguments
  }
  for (std::size_t i = 0; i < displacements.size(); ++i) {
    builder.add(*definition.types[definition.types.size() == 1 ? 0 : i],
                {.displacement = checked_product(displacements[i], unit_bytes),
                 .length = lengths[lengths.size() == 1 ? 0 : i]});
  }
  return builder.finish();
}

TypeMap resized(const Definition& definition) {
  TypeMapBuilder builder{{.empty_types = BoundsRules::EmptyTypes::count}};  // an empty type keeps its alignment
  builder.add(*definition.types[0], {});
  return builder.finish_resized(definition.number(0), definition.number(1));
}

TypeMap map_of(const Definition& definition) {
  switch (definition.combiner) {
    case Combiner::dup:
      return one_block(definition, {});
    case Combiner::contiguous:
      return one_block(definition, {.length = count_of(definition)});
    case Combiner::vector:
      return strided(definition, definition.types[0]->extent());
    case Combiner::hvector:
      return strided(definition, 1);
    case Combiner::indexed:
    case Combiner::indexed_block:
      return listed(definition, definition.types[0]->extent());
    case Combiner::hindexed:
    case Combiner::hindexed_block:
    case Combiner::structure:
      return listed(definition, 1);
    case Combiner::subarray:
      return subarray_map(definition);
    case Combiner::darray:
      return darray_map(definition);
    case Combiner::resized:
      return resized(definition);
    default:
      fail(ErrorCode::intern, "Fortran's types by precision are predefined, not derived");
  }
}

}  // namespace

Ref<Datatype> create(Definition definition) {
  TypeMap map = map_of(definition);
  return make_ref<Datatype>(std::move(map), std::make_shared<const Definition>(std::move(definition)));
}

Ref<Datatype> copy_of(const Datatype& type) {
  Ref<Datatype> copy = make_ref<Datatype>(type.map(), type.definition());
  if (type.committed()) copy->commit();
  return copy;
}

}  // namespace mpid::datatype
