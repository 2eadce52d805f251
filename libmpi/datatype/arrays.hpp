// Parts of arrays of several dimensions.
#pragma once

#include "libmpi/datatype/recipe.hpp"

namespace mpid {

TypeMap subarray_map(const Recipe& recipe);
TypeMap darray_map(const Recipe& recipe);

}  // namespace mpid
