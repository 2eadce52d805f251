// The types that match Fortran's kinds, as gfortran chooses them.
#pragma once

#include "libmpi/datatype/definition.hpp"

namespace mpid::datatype {

// `arguments` are the precision and the range, or the range alone for an integer; a negative one sets no requirement.
// The same arguments always give the same type, whose handle is never freed.
Datatype& type_of_kind(Combiner combiner, const std::vector<Count>& arguments);

Datatype& type_of_size(Family family, int size);

}  // namespace mpid::datatype
