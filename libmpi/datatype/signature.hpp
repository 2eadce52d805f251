// A datatype's signature: the sequence of its basic elements, without their displacements.
#pragma once

#include <optional>

#include "libmpi/datatype/datatype.hpp"

namespace mpid::datatype {

// Visits the elements of `count` items of `type` in packing order, many of one type at a time. A pair is two elements.
using ElementVisitor = FunctionRef<void(const Datatype& element, Count count)>;
void for_each_element(const Datatype& type, Count count, ElementVisitor visit);

// How many elements the first `bytes` of a stream of `type` hold. Nothing if they end inside one.
std::optional<Count> elements_in(const Datatype& type, Count bytes);

// The inverse of elements_in().
Count bytes_of_elements(const Datatype& type, Count elements);

}  // namespace mpid::datatype
