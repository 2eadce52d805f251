// Predefined types, large counts, decoding, Fortran's kinds, external32 and bad arguments. Shapes are left to
// random_types.cpp.
//
// variants: none
#include <complex.h>
#include <limits.h>
#include <malloc.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>
#include <wchar.h>

#include "check.h"

static void check_layout(MPI_Datatype type, MPI_Count size, MPI_Count extent) {
  MPI_Count values[2];
  CHECK_SUCCESS(MPI_Type_size_c(type, &values[0]));
  CHECK_SUCCESS(MPI_Type_size_x(type, &values[1]));
  CHECK(values[0] == size && values[1] == size);
  CHECK_SUCCESS(MPI_Type_get_extent_c(type, &values[0], &values[1]));
  CHECK(values[0] == 0 && values[1] == extent);
  CHECK_SUCCESS(MPI_Type_get_extent_x(type, &values[1], &values[0]));
  CHECK(values[1] == 0 && values[0] == extent);
}

static void check_named(MPI_Datatype type, const char* name, size_t size, size_t extent, MPI_Aint external_size) {
  char text[MPI_MAX_OBJECT_NAME];
  int numbers[4];
  MPI_Aint packed = 0;
  check_layout(type, (MPI_Count)size, (MPI_Count)extent);
  CHECK_SUCCESS(MPI_Type_get_name(type, text, &numbers[0]));
  CHECK_TEXT(text, name);
  CHECK_SUCCESS(MPI_Type_get_envelope(type, &numbers[0], &numbers[1], &numbers[2], &numbers[3]));
  CHECK(numbers[0] + numbers[1] + numbers[2] == 0 && numbers[3] == MPI_COMBINER_NAMED);
  CHECK_SUCCESS(MPI_Pack_external_size("external32", 3, type, &packed));
  CHECK_EQUAL(packed, 3 * external_size);
  CHECK_ERROR(MPI_Type_free(&type), MPI_ERR_TYPE);
}

#define C_TYPE(type, c_type, external) check_named(type, #type, sizeof(c_type), sizeof(c_type), external)
#define SIZED(type, size) check_named(type, #type, size, size, size)
#define PAIR(type, value, index, external)                                \
  check_named(type, #type, sizeof(value) + sizeof(index), sizeof(struct { \
                value v;                                                  \
                index i;                                                  \
              }),                                                         \
              external)

static void predefined_types_match_the_languages(void) {
  C_TYPE(MPI_CHAR, char, 1);
  C_TYPE(MPI_SIGNED_CHAR, signed char, 1);
  C_TYPE(MPI_UNSIGNED_CHAR, unsigned char, 1);
  C_TYPE(MPI_WCHAR, wchar_t, 2);
  C_TYPE(MPI_SHORT, short, 2);
  C_TYPE(MPI_UNSIGNED_SHORT, unsigned short, 2);
  C_TYPE(MPI_INT, int, 4);
  C_TYPE(MPI_UNSIGNED, unsigned, 4);
  C_TYPE(MPI_LONG, long, 4);
  C_TYPE(MPI_UNSIGNED_LONG, unsigned long, 4);
  C_TYPE(MPI_LONG_LONG_INT, long long, 8);
  C_TYPE(MPI_UNSIGNED_LONG_LONG, unsigned long long, 8);
  C_TYPE(MPI_FLOAT, float, 4);
  C_TYPE(MPI_DOUBLE, double, 8);
  C_TYPE(MPI_LONG_DOUBLE, long double, 16);
  C_TYPE(MPI_C_BOOL, bool, 1);
  C_TYPE(MPI_CXX_BOOL, bool, 1);
  C_TYPE(MPI_AINT, MPI_Aint, 8);
  C_TYPE(MPI_COUNT, MPI_Count, 8);
  C_TYPE(MPI_OFFSET, MPI_Offset, 8);
  C_TYPE(MPI_C_COMPLEX, float complex, 8);
  C_TYPE(MPI_C_DOUBLE_COMPLEX, double complex, 16);
  C_TYPE(MPI_C_LONG_DOUBLE_COMPLEX, long double complex, 32);
  C_TYPE(MPI_CXX_FLOAT_COMPLEX, float complex, 8);
  C_TYPE(MPI_CXX_DOUBLE_COMPLEX, double complex, 16);
  C_TYPE(MPI_CXX_LONG_DOUBLE_COMPLEX, long double complex, 32);
  SIZED(MPI_BYTE, 1);
  SIZED(MPI_PACKED, 1);
  SIZED(MPI_CHARACTER, 1);
  SIZED(MPI_LOGICAL, 4);
  SIZED(MPI_INTEGER, 4);
  SIZED(MPI_REAL, 4);
  SIZED(MPI_DOUBLE_PRECISION, 8);
  SIZED(MPI_COMPLEX, 8);
  SIZED(MPI_DOUBLE_COMPLEX, 16);
  SIZED(MPI_INT8_T, 1);
  SIZED(MPI_INT16_T, 2);
  SIZED(MPI_INT32_T, 4);
  SIZED(MPI_INT64_T, 8);
  SIZED(MPI_UINT8_T, 1);
  SIZED(MPI_UINT16_T, 2);
  SIZED(MPI_UINT32_T, 4);
  SIZED(MPI_UINT64_T, 8);
  SIZED(MPI_LOGICAL1, 1);
  SIZED(MPI_LOGICAL2, 2);
  SIZED(MPI_LOGICAL4, 4);
  SIZED(MPI_LOGICAL8, 8);
  SIZED(MPI_LOGICAL16, 16);
  SIZED(MPI_INTEGER1, 1);
  SIZED(MPI_INTEGER2, 2);
  SIZED(MPI_INTEGER4, 4);
  SIZED(MPI_INTEGER8, 8);
  SIZED(MPI_INTEGER16, 16);
  SIZED(MPI_REAL2, 2);
  SIZED(MPI_REAL4, 4);
  SIZED(MPI_REAL8, 8);
  SIZED(MPI_REAL16, 16);
  SIZED(MPI_COMPLEX4, 4);
  SIZED(MPI_COMPLEX8, 8);
  SIZED(MPI_COMPLEX16, 16);
  SIZED(MPI_COMPLEX32, 32);
  PAIR(MPI_FLOAT_INT, float, int, 8);
  PAIR(MPI_DOUBLE_INT, double, int, 12);
  PAIR(MPI_LONG_INT, long, int, 8);
  PAIR(MPI_2INT, int, int, 8);
  PAIR(MPI_SHORT_INT, short, int, 6);
  PAIR(MPI_LONG_DOUBLE_INT, long double, int, 20);
  PAIR(MPI_2REAL, float, float, 8);
  PAIR(MPI_2DOUBLE_PRECISION, double, double, 16);
  PAIR(MPI_2INTEGER, int, int, 8);
}

static void pairs_are_found_by_their_members(void) {
  MPI_Datatype pair;
  CHECK_SUCCESS(MPI_Type_get_value_index(MPI_DOUBLE, MPI_INT, &pair));
  CHECK(pair == MPI_DOUBLE_INT);
  CHECK_SUCCESS(MPI_Type_get_value_index(MPI_REAL, MPI_REAL, &pair));
  CHECK(pair == MPI_2REAL);
  CHECK_SUCCESS(MPI_Type_get_value_index(MPI_INT, MPI_DOUBLE, &pair));
  CHECK(pair == MPI_DATATYPE_NULL);
}

static void huge_types_cost_no_memory_and_count_in_64_bits(void) {
  const MPI_Count many = 3000000000;
  const size_t before = mallinfo2().uordblks + mallinfo2().hblkhd;
  MPI_Datatype row;
  MPI_Datatype rows;
  CHECK_SUCCESS(MPI_Type_vector_c(many, 1, 2, MPI_SHORT_INT, &row));
  CHECK_SUCCESS(MPI_Type_vector(1000000, 2, 3, row, &rows));
  CHECK_SUCCESS(MPI_Type_commit(&rows));
  CHECK(mallinfo2().uordblks + mallinfo2().hblkhd < before + 1000000);
  const MPI_Count extent = ((2 * many) - 1) * 8;
  check_layout(row, 6 * many, extent);
  check_layout(rows, 6 * many * 2000000, extent * 2999999);

  MPI_Count values[2];
  CHECK_SUCCESS(MPI_Type_get_true_extent_c(row, &values[0], &values[1]));
  CHECK(values[0] == 0 && values[1] == extent);
  CHECK_SUCCESS(MPI_Type_get_true_extent_x(row, &values[1], &values[0]));
  CHECK(values[1] == 0 && values[0] == extent);
  int narrow = 0;
  CHECK_SUCCESS(MPI_Type_size(row, &narrow));
  CHECK_EQUAL(narrow, MPI_UNDEFINED);
  CHECK_SUCCESS(MPI_Pack_size(2, MPI_SHORT_INT, MPI_COMM_SELF, &narrow));
  CHECK_EQUAL(narrow, 12);
  CHECK_SUCCESS(MPI_Pack_size(INT_MAX, MPI_INT, MPI_COMM_SELF, &narrow));
  CHECK_EQUAL(narrow, MPI_UNDEFINED);
  CHECK_SUCCESS(MPI_Pack_size_c(many, MPI_INT, MPI_COMM_SELF, &values[0]));
  CHECK_SUCCESS(MPI_Pack_external_size_c("external32", many, MPI_LONG, &values[1]));
  CHECK(values[0] == 4 * many && values[1] == 4 * many);

  MPI_Status status;
  memset(&status, 0, sizeof status);
  CHECK_SUCCESS(MPI_Status_set_elements_c(&status, rows, many + 1));
  CHECK_SUCCESS(MPI_Get_elements_c(&status, rows, &values[0]));
  CHECK_SUCCESS(MPI_Get_elements_x(&status, MPI_BYTE, &values[1]));
  CHECK(values[0] == many + 1 && values[1] == (3 * many) + 2);
  CHECK_SUCCESS(MPI_Get_elements(&status, rows, &narrow));
  CHECK_EQUAL(narrow, MPI_UNDEFINED);
  CHECK_SUCCESS(MPI_Status_set_elements_x(&status, MPI_INT, many));
  CHECK_SUCCESS(MPI_Get_count_c(&status, MPI_INT, &values[0]));
  CHECK_EQUAL(values[0], many);

  MPI_Datatype too_large = MPI_DATATYPE_NULL;
  CHECK_ERROR(MPI_Type_contiguous(1000, rows, &too_large), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Send(&narrow, 1000, rows, MPI_PROC_NULL, 0, MPI_COMM_SELF), MPI_ERR_COUNT);
  CHECK_SUCCESS(MPI_Type_free(&row));
  CHECK_SUCCESS(MPI_Type_free(&rows));
}

static void large_count_types_decode_as_large_counts(void) {
  const MPI_Count sizes[] = {5000000000, 4};
  const MPI_Count lengths[] = {7, 2};
  const MPI_Count starts[] = {4000000000, 1};
  MPI_Datatype resized;
  MPI_Datatype array;
  CHECK_SUCCESS(MPI_Type_create_resized_c(MPI_INT, -4, 12, &resized));
  CHECK_SUCCESS(MPI_Type_create_subarray_c(2, sizes, lengths, starts, MPI_ORDER_FORTRAN, resized, &array));
  CHECK_SUCCESS(MPI_Type_free(&resized));

  MPI_Count counts[6];
  int integers[4];
  CHECK_SUCCESS(MPI_Type_get_envelope_c(array, &counts[0], &counts[1], &counts[2], &counts[3], &integers[0]));
  CHECK(counts[0] == 2 && counts[1] == 0 && counts[2] == 6 && counts[3] == 1 && integers[0] == MPI_COMBINER_SUBARRAY);
  CHECK_ERROR(MPI_Type_get_envelope(array, &integers[0], &integers[1], &integers[2], &integers[3]), MPI_ERR_TYPE);
  CHECK_ERROR(MPI_Type_get_contents_c(array, 2, 0, 5, 1, integers, NULL, counts, &resized), MPI_ERR_ARG);
  CHECK_SUCCESS(MPI_Type_get_contents_c(array, 2, 0, 6, 1, integers, NULL, counts, &resized));
  CHECK(integers[0] == 2 && integers[1] == MPI_ORDER_FORTRAN);
  CHECK(counts[0] == sizes[0] && counts[3] == lengths[1] && counts[4] == starts[0]);
  CHECK_SUCCESS(MPI_Type_free(&array));

  MPI_Datatype old;
  CHECK_SUCCESS(MPI_Type_get_contents_c(resized, 0, 0, 2, 1, NULL, NULL, counts, &old));
  CHECK(counts[0] == -4 && counts[1] == 12 && old == MPI_INT);
  CHECK_SUCCESS(MPI_Type_free(&resized));
}

static void fortran_kinds_are_predefined_and_remember_their_question(void) {
  MPI_Datatype type;
  MPI_Datatype again;
  int numbers[4];
  CHECK_SUCCESS(MPI_Type_create_f90_real(10, MPI_UNDEFINED, &type));
  CHECK_SUCCESS(MPI_Type_create_f90_real(10, MPI_UNDEFINED, &again));
  CHECK(type == again && type != MPI_DOUBLE_PRECISION);
  check_layout(type, 8, 8);
  CHECK_SUCCESS(MPI_Type_get_envelope(type, &numbers[0], &numbers[1], &numbers[2], &numbers[3]));
  CHECK(numbers[0] == 2 && numbers[2] == 0 && numbers[3] == MPI_COMBINER_F90_REAL);
  CHECK_SUCCESS(MPI_Type_get_contents(type, 2, 0, 0, numbers, NULL, NULL));
  CHECK(numbers[0] == 10 && numbers[1] == MPI_UNDEFINED);
  double values[] = {1.5, 2};
  CHECK_SUCCESS(MPI_Reduce_local(&values[0], &values[1], 1, type, MPI_SUM));
  CHECK(values[1] == 3.5);
  CHECK_ERROR(MPI_Type_free(&type), MPI_ERR_TYPE);

  CHECK_SUCCESS(MPI_Type_create_f90_complex(6, 37, &type));
  check_layout(type, 8, 8);
  CHECK_SUCCESS(MPI_Type_create_f90_complex(6, 38, &type));
  check_layout(type, 16, 16);
  CHECK_SUCCESS(MPI_Type_create_f90_integer(10, &type));
  check_layout(type, 8, 8);
  CHECK_ERROR(MPI_Type_create_f90_integer(39, &type), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Type_create_f90_real(34, 1, &type), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Type_create_f90_real(MPI_UNDEFINED, MPI_UNDEFINED, &type), MPI_ERR_ARG);
  CHECK_SUCCESS(MPI_Type_match_size(MPI_TYPECLASS_COMPLEX, 16, &type));
  CHECK(type == MPI_COMPLEX16);
  CHECK_ERROR(MPI_Type_match_size(MPI_TYPECLASS_INTEGER, 3, &type), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Type_match_size(-7, 4, &type), MPI_ERR_ARG);
}

static void absolute_addresses_pack_from_the_bottom(void) {
  int number = 7;
  double real = 2.5;
  MPI_Aint addresses[2];
  CHECK_SUCCESS(MPI_Get_address(&number, &addresses[0]));
  CHECK_SUCCESS(MPI_Get_address(&real, &addresses[1]));
  CHECK_EQUAL(MPI_Aint_diff(addresses[1], addresses[0]), (intptr_t)&real - (intptr_t)&number);
  CHECK_EQUAL(MPI_Aint_add(addresses[0], 4), (intptr_t)(&number + 1));
  MPI_Datatype type;
  CHECK_SUCCESS(MPI_Type_create_struct(2, (int[]){1, 1}, addresses, (MPI_Datatype[]){MPI_INT, MPI_DOUBLE}, &type));
  CHECK_SUCCESS(MPI_Type_commit(&type));
  char packed[13];
  MPI_Count position = 1;
  CHECK_SUCCESS(MPI_Pack_c(MPI_BOTTOM, 1, type, packed, sizeof packed, &position, MPI_COMM_SELF));
  CHECK_EQUAL(position, 13);
  number = 0;
  real = 0;
  position = 1;
  CHECK_SUCCESS(MPI_Unpack_c(packed, sizeof packed, &position, MPI_BOTTOM, 1, type, MPI_COMM_SELF));
  CHECK(number == 7 && real == 2.5);
  CHECK_SUCCESS(MPI_Type_free(&type));
}

// Returns the value that comes back.
static const void* through_external32(const void* value, MPI_Datatype type, const char* expected, MPI_Count bytes) {
  static long double back[2];
  char packed[32];
  MPI_Count position = 0;
  CHECK_SUCCESS(MPI_Pack_external_c("external32", value, 1, type, packed, bytes, &position));
  CHECK(position == bytes && memcmp(packed, expected, bytes) == 0);
  memset(back, 0x55, sizeof back);
  position = 0;
  CHECK_SUCCESS(MPI_Unpack_external_c("external32", packed, bytes, &position, back, 1, type));
  return back;
}

#define EXTERNAL(c_type, value, type, text) \
  CHECK(*(const c_type*)through_external32(&(c_type){value}, type, text, sizeof(text) - 1) == (value))

static void external32_has_the_standard_sizes(void) {
  EXTERNAL(long, -2, MPI_LONG, "\xff\xff\xff\xfe");
  EXTERNAL(unsigned long, 0xfffffffe, MPI_UNSIGNED_LONG, "\xff\xff\xff\xfe");
  EXTERNAL(wchar_t, 0x8a01, MPI_WCHAR, "\x8a\x01");
  EXTERNAL(float complex, 1 - (2 * I), MPI_C_COMPLEX, "\x3f\x80\0\0\xc0\0\0\0");
  EXTERNAL(long double, -1 - 0x1p-63L, MPI_LONG_DOUBLE, "\xbf\xff\0\0\0\0\0\0\0\x02\0\0\0\0\0\0");
}

static void bad_arguments_are_refused(void) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  const int one[] = {1};
  const int four[] = {4};
  const int block[] = {MPI_DISTRIBUTE_BLOCK};
  CHECK_ERROR(MPI_Type_commit(&type), MPI_ERR_TYPE);
  CHECK_ERROR(MPI_Type_contiguous(-1, MPI_INT, &type), MPI_ERR_COUNT);
  CHECK_ERROR(MPI_Type_contiguous(1, MPI_DATATYPE_NULL, &type), MPI_ERR_TYPE);
  CHECK_ERROR(MPI_Type_contiguous(1, MPI_INT, NULL), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Type_vector(1, -1, 1, MPI_INT, &type), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Type_indexed(-1, one, one, MPI_INT, &type), MPI_ERR_COUNT);
  CHECK_ERROR(MPI_Type_indexed(1, NULL, one, MPI_INT, &type), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Type_create_subarray(1, four, four, one, MPI_ORDER_C, MPI_INT, &type), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Type_create_subarray(1, four, one, one, -3, MPI_INT, &type), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Type_create_subarray(0, four, one, one, MPI_ORDER_C, MPI_INT, &type), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Type_create_darray(1, 0, 1, four, block, one, one, MPI_ORDER_C, MPI_INT, &type), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Type_create_darray(2, 0, 1, four, block, four, one, MPI_ORDER_C, MPI_INT, &type), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Type_create_darray(1, 1, 1, four, block, four, one, MPI_ORDER_C, MPI_INT, &type), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Type_get_contents(MPI_INT, 0, 0, 0, NULL, NULL, NULL), MPI_ERR_TYPE);
  CHECK(type == MPI_DATATYPE_NULL);

  char packed[7] = "intact";
  int position = 0;
  MPI_Aint size = 0;
  CHECK_SUCCESS(MPI_Type_contiguous(1, MPI_INT, &type));
  CHECK_ERROR(MPI_Pack(one, 1, type, packed, 7, &position, MPI_COMM_SELF), MPI_ERR_TYPE);
  CHECK_SUCCESS(MPI_Type_free(&type));
  CHECK_ERROR(MPI_Pack(one, 1, MPI_INT, packed, 3, &position, MPI_COMM_SELF), MPI_ERR_TRUNCATE);
  CHECK_ERROR(MPI_Pack(NULL, 1, MPI_INT, packed, 7, &position, MPI_COMM_SELF), MPI_ERR_BUFFER);
  CHECK_ERROR(MPI_Unpack(packed, 7, &position, &size, 1, MPI_AINT, MPI_COMM_SELF), MPI_ERR_TRUNCATE);
  CHECK_ERROR(MPI_Pack_external_size("native", 1, MPI_INT, &size), MPI_ERR_UNSUPPORTED_DATAREP);
  CHECK(position == 0 && size == 0);
  CHECK_TEXT(packed, "intact");
}

// Each level adds a byte after a gap, so none can be simplified away.
static void types_nest_up_to_the_limit(void) {
  enum { limit = 10000 };
#ifdef __SANITIZE_ADDRESS__
  CHECK(setrlimit(RLIMIT_STACK, &(struct rlimit){64 << 20, 64 << 20}) == 0);  // its frames are many times larger
#endif
  static char memory[(2 * limit) + 1];
  static char packed[limit + 1];
  MPI_Datatype type = MPI_CHAR;
  for (int depth = 1; depth <= limit; ++depth) {
    MPI_Datatype members[] = {type, MPI_CHAR};
    CHECK_SUCCESS(MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 2L * depth}, members, &type));
    if (depth > 1) CHECK_SUCCESS(MPI_Type_free(&members[0]));
    memory[2L * depth] = (char)depth;
  }
  MPI_Datatype deeper;
  CHECK_ERROR(MPI_Type_dup(type, &deeper), MPI_ERR_TYPE);
  CHECK_SUCCESS(MPI_Type_commit(&type));
  int position = 0;
  CHECK_SUCCESS(MPI_Pack(memory, 1, type, packed, sizeof packed, &position, MPI_COMM_SELF));
  for (int i = 0; i <= limit; ++i) CHECK_EQUAL(packed[i], (char)i);
  CHECK_SUCCESS(MPI_Type_free(&type));
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  return_errors();
  predefined_types_match_the_languages();
  pairs_are_found_by_their_members();
  huge_types_cost_no_memory_and_count_in_64_bits();
  large_count_types_decode_as_large_counts();
  fortran_kinds_are_predefined_and_remember_their_question();
  absolute_addresses_pack_from_the_bottom();
  external32_has_the_standard_sizes();
  bad_arguments_are_refused();
  types_nest_up_to_the_limit();
  MPI_Finalize();
}
