// The type maps of MPI_Type_create_subarray and MPI_Type_create_darray.
#pragma once

#include "libmpi/datatype/definition.hpp"

namespace mpid::datatype {

TypeMap subarray_map(const Definition& definition);
TypeMap darray_map(const Definition& definition);

}  // namespace mpid::datatype
