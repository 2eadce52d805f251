// Parts of arrays of several dimensions.
#pragma once

#include "libmpi/datatype/recipe.hpp"

namespace mpid::datatype {

TypeMap subarray_map(const Recipe& recipe);
TypeMap darray_map(const Recipe& recipe);

}  // namespace mpid::datatype
