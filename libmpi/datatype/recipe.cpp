#include "libmpi/datatype/recipe.hpp"

#include <utility>

#include "libmpi/datatype/arrays.hpp"
#include "libmpi/datatype/type_map_builder.hpp"
#include "libmpi/support/error.hpp"

namespace mpid::datatype {
namespace {

Count count_of(const Recipe& recipe) {
  const Count count = recipe.number(0);
  if (count < 0) fail(ErrorCode::count, "the count {} is negative", count);
  return count;
}

TypeMap one_block(const Recipe& recipe, const Block& block) {
  TypeMapBuilder builder{bounds_rules_for(recipe)};
  builder.add(*recipe.types[0], block);
  return builder.finish();
}

TypeMap strided(const Recipe& recipe, Count unit_bytes) {
  const Count repeats = count_of(recipe);
  const Count stride = repeats > 1 ? checked_product(recipe.number(2), unit_bytes) : 0;
  return one_block(recipe, {.length = recipe.number(1), .repeats = repeats, .stride = stride});
}

// All indexed forms and structures. A single length or type serves every block.
TypeMap listed(const Recipe& recipe, Count unit_bytes) {
  const std::vector<Count>& lengths = recipe.array(1);
  const std::vector<Count>& displacements = recipe.array(2);
  TypeMapBuilder builder{bounds_rules_for(recipe)};
  if (displacements.empty() && !recipe.types.empty()) {
    builder.add(*recipe.types[0],
                {.length = lengths.empty() ? 0 : lengths[0], .repeats = 0});  // adds nothing, but checks the arguments
  }
  for (std::size_t i = 0; i < displacements.size(); ++i) {
    builder.add(*recipe.types[recipe.types.size() == 1 ? 0 : i],
                {.displacement = checked_product(displacements[i], unit_bytes),
                 .length = lengths[lengths.size() == 1 ? 0 : i]});
  }
  return builder.finish();
}

TypeMap resized(const Recipe& recipe) {
  TypeMapBuilder builder{{.empty_types = BoundsRules::EmptyTypes::count}};  // an empty type keeps its alignment
  builder.add(*recipe.types[0], {});
  return builder.finish_resized(recipe.number(0), recipe.number(1));
}

TypeMap map_of(const Recipe& recipe) {
  switch (recipe.combiner) {
    case Combiner::dup:
      return one_block(recipe, {});
    case Combiner::contiguous:
      return one_block(recipe, {.length = count_of(recipe)});
    case Combiner::vector:
      return strided(recipe, recipe.types[0]->extent());
    case Combiner::hvector:
      return strided(recipe, 1);
    case Combiner::indexed:
    case Combiner::indexed_block:
      return listed(recipe, recipe.types[0]->extent());
    case Combiner::hindexed:
    case Combiner::hindexed_block:
    case Combiner::structure:
      return listed(recipe, 1);
    case Combiner::subarray:
      return subarray_map(recipe);
    case Combiner::darray:
      return darray_map(recipe);
    case Combiner::resized:
      return resized(recipe);
    default:
      fail(ErrorCode::intern, "Fortran's types by precision are predefined, not derived");
  }
}

}  // namespace

Ref<Datatype> create_datatype(Recipe recipe) {
  TypeMap map = map_of(recipe);
  return make_ref<Datatype>(std::move(map), std::make_shared<const Recipe>(std::move(recipe)));
}

Ref<Datatype> copy_of(const Datatype& type) {
  Ref<Datatype> copy = make_ref<Datatype>(type.map(), type.recipe());
  if (type.committed()) copy->commit();
  return copy;
}

}  // namespace mpid::datatype
