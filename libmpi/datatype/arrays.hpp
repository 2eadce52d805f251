// The type maps of MPI_Type_create_subarray and MPI_Type_create_darray.
#pragma once

#include "libmpi/datatype/recipe.hpp"

namespace mpid::datatype {

TypeMap subarray_map(const Recipe& recipe);
TypeMap darray_map(const Recipe& recipe);

}  // namespace mpid::datatype
