// A datatype as a row of basic elements, wherever they lie.
#pragma once

#include <optional>

#include "libmpi/datatype/datatype.hpp"

namespace mpid::datatype {

// Visits the elements of `count` of `type` in stream order, many alike at a time. It splits pairs.
using ElementVisitor = FunctionRef<void(const Datatype& element, Count count)>;
void for_each_element(const Datatype& type, Count count, ElementVisitor visit);

// How many elements the first `bytes` of a stream of `type` hold. Nothing if they end inside one.
std::optional<Count> elements_in(const Datatype& type, Count bytes);

// The reverse.
Count bytes_of_elements(const Datatype& type, Count elements);

}  // namespace mpid::datatype
