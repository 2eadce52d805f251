// Sizes, bounds and addresses, counts of elements, and how a datatype was made.
#include <array>
#include <utility>

#include "libmpi/bindings/type_constants.hpp"
#include "libmpi/bindings/type_results.hpp"
#include "libmpi/datatype/signature.hpp"

namespace mpid::bindings {
namespace {

void mpi_type_size(MPI_Datatype type, auto* size) {
  store_or_undefined(size, checked<datatype::Datatype>(type).size(), "size");
}

void mpi_type_size_x(MPI_Datatype type, MPI_Count* size) { mpi_type_size(type, size); }

void mpi_type_get_extent(MPI_Datatype handle, auto* lower_bound, auto* extent) {
  const datatype::Datatype& type = checked<datatype::Datatype>(handle);
  store(lower_bound, type.lower_bound(), "lb");
  store(extent, type.extent(), "extent");
}

void mpi_type_get_extent_x(MPI_Datatype type, MPI_Count* lower_bound, MPI_Count* extent) {
  mpi_type_get_extent(type, lower_bound, extent);
}

void mpi_type_get_true_extent(MPI_Datatype handle, auto* lower_bound, auto* extent) {
  const datatype::Datatype& type = checked<datatype::Datatype>(handle);
  store(lower_bound, type.true_lower_bound(), "true_lb");
  store(extent, type.true_extent(), "true_extent");
}

void mpi_type_get_true_extent_x(MPI_Datatype type, MPI_Count* lower_bound, MPI_Count* extent) {
  mpi_type_get_true_extent(type, lower_bound, extent);
}

void mpi_get_address(const void* location, MPI_Aint* address) {
  store(address, reinterpret_cast<MPI_Aint>(location), "address");
}

MPI_Aint mpi_aint_add(MPI_Aint base, MPI_Aint displacement) {
  return static_cast<MPI_Aint>(static_cast<std::uintptr_t>(base) + static_cast<std::uintptr_t>(displacement));
}

MPI_Aint mpi_aint_diff(MPI_Aint first, MPI_Aint second) {
  return static_cast<MPI_Aint>(static_cast<std::uintptr_t>(first) - static_cast<std::uintptr_t>(second));
}

void mpi_get_elements(const MPI_Status* status, MPI_Datatype type, auto* count) {
  const auto bytes = static_cast<Count>(read_status(status).bytes);
  store_or_undefined(count, datatype::elements_in(checked<datatype::Datatype>(type), bytes).value_or(MPI_UNDEFINED),
                     "count");
}

void mpi_get_elements_x(const MPI_Status* status, MPI_Datatype type, MPI_Count* count) {
  mpi_get_elements(status, type, count);
}

void mpi_status_set_elements(MPI_Status* status, MPI_Datatype type, MPI_Count count) {
  const bool cancelled = read_status(status).cancelled;
  encoding::set_private_status(*status, datatype::bytes_of_elements(checked<datatype::Datatype>(type), count),
                               cancelled);
}

void mpi_status_set_elements_x(MPI_Status* status, MPI_Datatype type, MPI_Count count) {
  mpi_status_set_elements(status, type, count);
}

// The arrays of MPI_Type_get_contents_c, in its order.
enum ContentsArray : std::uint8_t { integers, addresses, large_counts, datatypes };
using Lengths = std::array<Count, 4>;

ContentsArray array_for(datatype::Role role, const datatype::Definition& definition) {
  if (role != datatype::Role::count && role != datatype::Role::address) return integers;
  if (definition.large_counts) return large_counts;
  return role == datatype::Role::address ? addresses : integers;
}

Lengths envelope_of(const datatype::Definition& definition) {
  Lengths lengths{};
  for (const datatype::Argument& argument : definition.arguments) {
    lengths[array_for(argument.role, definition)] += std::ssize(argument.values);
  }
  lengths[datatypes] = std::ssize(definition.types);
  return lengths;
}

void require_no_large_counts(MPI_Datatype handle) {
  const datatype::Definition* definition = checked<datatype::Datatype>(handle).definition().get();
  if (definition != nullptr && definition->large_counts) {
    fail(ErrorCode::type, "the datatype was made by a large-count call, so only the _c form can decode it");
  }
}

void mpi_type_get_envelope_c(MPI_Datatype type, auto* integer_count, auto* address_count, auto* large_count_count,
                             auto* datatype_count, int* combiner) {
  const datatype::Definition* definition = checked<datatype::Datatype>(type).definition().get();
  const Lengths lengths = definition != nullptr ? envelope_of(*definition) : Lengths{};
  store(integer_count, lengths[integers], "num_integers");
  store(address_count, lengths[addresses], "num_addresses");
  store(large_count_count, lengths[large_counts], "num_large_counts");
  store(datatype_count, lengths[datatypes], "num_datatypes");
  store(combiner, definition != nullptr ? abi_combiners[static_cast<int>(definition->combiner)] : MPI_COMBINER_NAMED,
        "combiner");
}

void mpi_type_get_envelope(MPI_Datatype type, int* integer_count, int* address_count, int* datatype_count,
                           int* combiner) {
  require_no_large_counts(type);
  int large_count_count = 0;
  mpi_type_get_envelope_c(type, integer_count, address_count, &large_count_count, datatype_count, combiner);
}

void require_room(const void* array, Count room, Count needed, const char* name) {
  if (room < needed) fail(ErrorCode::arg, "{} has room for {} values, but {} are needed", name, room, needed);
  if (needed > 0) required(array, name);
}

void mpi_type_get_contents_c(MPI_Datatype type, Count integer_room, Count address_room, Count large_count_room,
                             Count datatype_room, int* integer, MPI_Aint* address, MPI_Count* large_count,
                             MPI_Datatype* datatype) {
  const datatype::Definition* definition = checked<datatype::Datatype>(type).definition().get();
  if (definition == nullptr) fail(ErrorCode::type, "a named datatype has no contents");
  const Lengths lengths = envelope_of(*definition);
  require_room(integer, integer_room, lengths[integers], "array_of_integers");
  require_room(address, address_room, lengths[addresses], "array_of_addresses");
  require_room(large_count, large_count_room, lengths[large_counts], "array_of_large_counts");
  require_room(datatype, datatype_room, lengths[datatypes], "array_of_datatypes");

  for (const datatype::Argument& argument : definition->arguments) {
    const ContentsArray array = array_for(argument.role, *definition);
    for (const Count value : argument.values) {
      if (array == integers) store(integer++, abi_argument(argument.role, value));
      if (array == addresses) store(address++, value);
      if (array == large_counts) store(large_count++, value);
    }
  }
  for (const Ref<const datatype::Datatype>& old : definition->types) *datatype++ = handle_to_copy_of(*old);
}

void mpi_type_get_contents(MPI_Datatype type, int integer_room, int address_room, int datatype_room, int* integer,
                           MPI_Aint* address, MPI_Datatype* datatype) {
  require_no_large_counts(type);
  mpi_type_get_contents_c(type, integer_room, address_room, 0, datatype_room, integer, address, nullptr, datatype);
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/type_queries.inc"
