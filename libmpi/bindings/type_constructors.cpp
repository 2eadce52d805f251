// The calls that make and free datatypes.
#include <utility>

#include "libmpi/bindings/type_constants.hpp"
#include "libmpi/datatype/definition.hpp"
#include "libmpi/datatype/fortran_kinds.hpp"

namespace mpid::bindings {
namespace {

#if defined(MPID_OPEN_MPI_ABI)
constexpr datatype::Convention convention = datatype::Convention::open_mpi;
#elif defined(MPID_MPICH_ABI)
constexpr datatype::Convention convention = datatype::Convention::mpich;
#else
constexpr datatype::Convention convention = datatype::Convention::standard;
#endif

// Records a constructor's arguments in their order, as the type's definition.
class Call {
 public:
  // The width of the count argument tells whether this is the large-count form.
  Call(datatype::Combiner combiner, std::size_t count_bytes)
      : definition_{.combiner = combiner, .large_counts = count_bytes > sizeof(int), .convention = convention} {}

  Call& number(datatype::Role role, Count value) {
    definition_.arguments.push_back({role, {core_argument(role, value)}});
    return *this;
  }

  template <class T>
  Call& array(datatype::Role role, const T* values, Count length, const char* name) {
    if (length < 0) fail(ErrorCode::count, "the count {} is negative", length);
    if (length > 0) required(values, name);
    definition_.arguments.push_back({role, {values, values + length}});
    for (Count& value : definition_.arguments.back().values) value = core_argument(role, value);
    return *this;
  }

  Call& type(MPI_Datatype handle) {
    definition_.types.emplace_back(checked<datatype::Datatype>(handle));
    return *this;
  }

  Ref<datatype::Datatype> create() { return datatype::create(std::move(definition_)); }

  void create(MPI_Datatype* newtype) {
    required(newtype, "newtype");
    *newtype = new_handle<MPI_Datatype>(*create());
  }

 private:
  datatype::Definition definition_;
};

void mpi_type_contiguous(auto count, MPI_Datatype old, MPI_Datatype* newtype) {
  Call{datatype::Combiner::contiguous, sizeof count}.number(datatype::Role::count, count).type(old).create(newtype);
}

void mpi_type_vector(auto count, Count length, Count stride, MPI_Datatype old, MPI_Datatype* newtype) {
  Call call{datatype::Combiner::vector, sizeof count};
  call.number(datatype::Role::count, count)
      .number(datatype::Role::count, length)
      .number(datatype::Role::count, stride)
      .type(old)
      .create(newtype);
}

void mpi_type_create_hvector(auto count, Count length, Count stride, MPI_Datatype old, MPI_Datatype* newtype) {
  Call call{datatype::Combiner::hvector, sizeof count};
  call.number(datatype::Role::count, count)
      .number(datatype::Role::count, length)
      .number(datatype::Role::address, stride)
      .type(old)
      .create(newtype);
}

void mpi_type_indexed(auto count, const auto* lengths, const auto* displacements, MPI_Datatype old,
                      MPI_Datatype* newtype) {
  Call call{datatype::Combiner::indexed, sizeof count};
  call.number(datatype::Role::count, count).array(datatype::Role::count, lengths, count, "array_of_blocklengths");
  call.array(datatype::Role::count, displacements, count, "array_of_displacements").type(old).create(newtype);
}

void mpi_type_create_hindexed(auto count, const auto* lengths, const auto* displacements, MPI_Datatype old,
                              MPI_Datatype* newtype) {
  Call call{datatype::Combiner::hindexed, sizeof count};
  call.number(datatype::Role::count, count).array(datatype::Role::count, lengths, count, "array_of_blocklengths");
  call.array(datatype::Role::address, displacements, count, "array_of_displacements").type(old).create(newtype);
}

void mpi_type_create_indexed_block(auto count, Count length, const auto* displacements, MPI_Datatype old,
                                   MPI_Datatype* newtype) {
  Call call{datatype::Combiner::indexed_block, sizeof count};
  call.number(datatype::Role::count, count).number(datatype::Role::count, length);
  call.array(datatype::Role::count, displacements, count, "array_of_displacements").type(old).create(newtype);
}

void mpi_type_create_hindexed_block(auto count, Count length, const auto* displacements, MPI_Datatype old,
                                    MPI_Datatype* newtype) {
  Call call{datatype::Combiner::hindexed_block, sizeof count};
  call.number(datatype::Role::count, count).number(datatype::Role::count, length);
  call.array(datatype::Role::address, displacements, count, "array_of_displacements").type(old).create(newtype);
}

void mpi_type_create_struct(auto count, const auto* lengths, const auto* displacements, const MPI_Datatype* types,
                            MPI_Datatype* newtype) {
  Call call{datatype::Combiner::structure, sizeof count};
  call.number(datatype::Role::count, count).array(datatype::Role::count, lengths, count, "array_of_blocklengths");
  call.array(datatype::Role::address, displacements, count, "array_of_displacements");
  if (count > 0) required(types, "array_of_types");
  for (Count i = 0; i < count; ++i) call.type(types[i]);
  call.create(newtype);
}

void mpi_type_create_subarray(int dimensions, const auto* sizes, const auto* subsizes, const auto* starts, int order,
                              MPI_Datatype old, MPI_Datatype* newtype) {
  Call call{datatype::Combiner::subarray, sizeof *sizes};
  call.number(datatype::Role::integer, dimensions).array(datatype::Role::count, sizes, dimensions, "array_of_sizes");
  call.array(datatype::Role::count, subsizes, dimensions, "array_of_subsizes");
  call.array(datatype::Role::count, starts, dimensions, "array_of_starts")
      .number(datatype::Role::order, order)
      .type(old)
      .create(newtype);
}

void mpi_type_create_darray(int size, int rank, int dimensions, const auto* sizes, const int* distributions,
                            const int* block_sizes, const int* grid, int order, MPI_Datatype old,
                            MPI_Datatype* newtype) {
  Call call{datatype::Combiner::darray, sizeof *sizes};
  call.number(datatype::Role::integer, size)
      .number(datatype::Role::integer, rank)
      .number(datatype::Role::integer, dimensions);
  call.array(datatype::Role::count, sizes, dimensions, "array_of_gsizes");
  call.array(datatype::Role::distribution, distributions, dimensions, "array_of_distribs");
  call.array(datatype::Role::block_size, block_sizes, dimensions, "array_of_dargs");
  call.array(datatype::Role::integer, grid, dimensions, "array_of_psizes")
      .number(datatype::Role::order, order)
      .type(old)
      .create(newtype);
}

void mpi_type_create_resized(MPI_Datatype old, MPI_Aint lower_bound, MPI_Aint extent, MPI_Datatype* newtype) {
  Call call{datatype::Combiner::resized, sizeof(int)};
  call.number(datatype::Role::address, lower_bound).number(datatype::Role::address, extent).type(old).create(newtype);
}

void mpi_type_create_resized_c(MPI_Datatype old, MPI_Count lower_bound, MPI_Count extent, MPI_Datatype* newtype) {
  Call call{datatype::Combiner::resized, sizeof extent};
  call.number(datatype::Role::address, lower_bound).number(datatype::Role::address, extent).type(old).create(newtype);
}

void mpi_type_dup(MPI_Datatype old, MPI_Datatype* newtype) {
  const Ref<datatype::Datatype> original = checked<datatype::Datatype>(old);
  required(newtype, "newtype");
  const Ref<datatype::Datatype> copy = Call{datatype::Combiner::dup, sizeof(int)}.type(old).create();
  if (original->committed()) copy->commit();
  *newtype = new_handle<MPI_Datatype>(*copy);
  try {
    original->attributes.copy_to(*original, copy->attributes, *copy);
  } catch (...) {
    free_handle(*copy, newtype);
    throw;
  }
}

void mpi_type_commit(MPI_Datatype* handle) { checked<datatype::Datatype>(required(handle, "datatype")).commit(); }

void mpi_type_free(MPI_Datatype* handle) {
  datatype::Datatype& type = checked<datatype::Datatype>(required(handle, "datatype"));
  if (type.predefined() != nullptr) fail(ErrorCode::type, "a predefined datatype cannot be freed");
  type.attributes.erase_all(type);
  free_handle(type, handle);
}

void mpi_type_create_f90_integer(int range, MPI_Datatype* newtype) {
  store(newtype, handle_of<MPI_Datatype>(datatype::type_of_kind(datatype::Combiner::f90_integer, {range})));
}

void mpi_type_create_f90_real(int precision, int range, MPI_Datatype* newtype) {
  store(newtype, handle_of<MPI_Datatype>(datatype::type_of_kind(datatype::Combiner::f90_real, {precision, range})));
}

void mpi_type_create_f90_complex(int precision, int range, MPI_Datatype* newtype) {
  store(newtype, handle_of<MPI_Datatype>(datatype::type_of_kind(datatype::Combiner::f90_complex, {precision, range})));
}

datatype::Family family_of(int type_class) {
  if (type_class == MPI_TYPECLASS_INTEGER) return datatype::Family::fortran_integer;
  if (type_class == MPI_TYPECLASS_REAL) return datatype::Family::real;
  if (type_class == MPI_TYPECLASS_COMPLEX) return datatype::Family::complex;
#ifdef MPIX_TYPECLASS_LOGICAL
  if (type_class == MPIX_TYPECLASS_LOGICAL) return datatype::Family::logical;
#endif
  fail(ErrorCode::arg, "{} is not an MPI_TYPECLASS_ constant", type_class);
}

void mpi_type_match_size(int type_class, int size, MPI_Datatype* type) {
  store(type, handle_of<MPI_Datatype>(datatype::type_of_size(family_of(type_class), size)));
}

void mpi_type_get_value_index(MPI_Datatype value, MPI_Datatype index, MPI_Datatype* pair) {
  const datatype::Datatype* found =
      datatype::pair_type(checked<datatype::Datatype>(value), checked<datatype::Datatype>(index));
  store(pair, found != nullptr ? handle_of<MPI_Datatype>(*found) : MPI_DATATYPE_NULL);
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/type_constructors.inc"
