// The queries of the ABI, and handles and statuses as integers.
// ranks: 1
// variants: none
#include <stdint.h>

#include "check.h"

#define CHECK_CONVERSIONS(handle, toint, fromint, c2f, f2c) \
  do {                                                      \
    CHECK(fromint(toint(handle)) == (handle));              \
    CHECK(f2c(c2f(handle)) == (handle));                    \
    CHECK_EQUAL(c2f(handle), toint(handle));                \
  } while (0)

static void predefined_handles_have_their_own_values_as_integers(void) {
  CHECK_EQUAL(MPI_Comm_toint(MPI_COMM_WORLD), 257);
  CHECK_EQUAL(MPI_Type_toint(MPI_INT), 521);
  CHECK_CONVERSIONS(MPI_COMM_WORLD, MPI_Comm_toint, MPI_Comm_fromint, MPI_Comm_c2f, MPI_Comm_f2c);
  CHECK_CONVERSIONS(MPI_ERRORS_RETURN, MPI_Errhandler_toint, MPI_Errhandler_fromint, MPI_Errhandler_c2f,
                    MPI_Errhandler_f2c);
  CHECK_CONVERSIONS(MPI_FILE_NULL, MPI_File_toint, MPI_File_fromint, MPI_File_c2f, MPI_File_f2c);
  CHECK_CONVERSIONS(MPI_GROUP_EMPTY, MPI_Group_toint, MPI_Group_fromint, MPI_Group_c2f, MPI_Group_f2c);
  CHECK_CONVERSIONS(MPI_INFO_ENV, MPI_Info_toint, MPI_Info_fromint, MPI_Info_c2f, MPI_Info_f2c);
  CHECK_CONVERSIONS(MPI_MESSAGE_NO_PROC, MPI_Message_toint, MPI_Message_fromint, MPI_Message_c2f, MPI_Message_f2c);
  CHECK_CONVERSIONS(MPI_SUM, MPI_Op_toint, MPI_Op_fromint, MPI_Op_c2f, MPI_Op_f2c);
  CHECK_CONVERSIONS(MPI_REQUEST_NULL, MPI_Request_toint, MPI_Request_fromint, MPI_Request_c2f, MPI_Request_f2c);
  CHECK_CONVERSIONS(MPI_SESSION_NULL, MPI_Session_toint, MPI_Session_fromint, MPI_Session_c2f, MPI_Session_f2c);
  CHECK_CONVERSIONS(MPI_DOUBLE, MPI_Type_toint, MPI_Type_fromint, MPI_Type_c2f, MPI_Type_f2c);
  CHECK_CONVERSIONS(MPI_WIN_NULL, MPI_Win_toint, MPI_Win_fromint, MPI_Win_c2f, MPI_Win_f2c);
}

static void a_handle_made_by_the_user_survives_as_an_integer(void) {
  MPI_Comm comm;
  CHECK_SUCCESS(MPI_Comm_dup(MPI_COMM_SELF, &comm));
  const int number = MPI_Comm_toint(comm);
  CHECK(number >= 4096);
  comm = MPI_Comm_fromint(number);
  CHECK_EQUAL(size_of(comm), 1);
  CHECK_SUCCESS(MPI_Comm_free(&comm));
  int size = 0;
  CHECK_ERROR(MPI_Comm_size(MPI_Comm_fromint(number), &size), MPI_ERR_COMM);
  CHECK_ERROR(MPI_Comm_size(MPI_Comm_fromint(-1), &size), MPI_ERR_COMM);
  CHECK_ERROR(MPI_Comm_size(MPI_Comm_fromint(MPI_Type_toint(MPI_INT)), &size), MPI_ERR_COMM);
}

static void a_status_survives_every_conversion(void) {
  const MPI_Count many = 5000000000;
  MPI_Status status = {.MPI_SOURCE = 3, .MPI_TAG = 4, .MPI_ERROR = MPI_ERR_TAG};
  CHECK_SUCCESS(MPI_Status_set_elements_c(&status, MPI_BYTE, many));
  MPI_Fint first[MPI_F_STATUS_SIZE], second[MPI_F_STATUS_SIZE];
  MPI_F08_status first_f08, second_f08;
  MPI_Status between, last;
  CHECK_SUCCESS(MPI_Status_c2f(&status, first));
  CHECK(first[MPI_F_SOURCE] == 3 && first[MPI_F_TAG] == 4 && first[MPI_F_ERROR] == MPI_ERR_TAG);
  CHECK_SUCCESS(MPI_Status_f2f08(first, &first_f08));
  CHECK_SUCCESS(MPI_Status_f082c(&first_f08, &between));
  CHECK_SUCCESS(MPI_Status_c2f08(&between, &second_f08));
  CHECK_SUCCESS(MPI_Status_f082f(&second_f08, second));
  CHECK_SUCCESS(MPI_Status_f2c(second, &last));
  MPI_Count count = 0;
  CHECK_SUCCESS(MPI_Get_count_c(&last, MPI_BYTE, &count));
  CHECK(count == many && last.MPI_SOURCE == 3 && last.MPI_TAG == 4);
  CHECK_ERROR(MPI_Status_c2f(MPI_STATUS_IGNORE, first), MPI_ERR_ARG);
}

static void check_info(MPI_Info info, const char* key, const char* expected) {
  char value[16] = "";
  int length = sizeof value, found = 0;
  CHECK_SUCCESS(MPI_Info_get_string(info, key, &length, value, &found));
  CHECK_TEXT(value, expected);
}

static void the_abi_describes_itself(void) {
  int major = 0, minor = -1;
  CHECK_SUCCESS(MPI_Abi_get_version(&major, &minor));
  CHECK(major == 1 && minor == 0);
  MPI_Info info;
  CHECK_SUCCESS(MPI_Abi_get_info(&info));
  check_info(info, "mpi_aint_size", "8");
  check_info(info, "mpi_count_size", "8");
  check_info(info, "mpi_offset_size", "8");
  CHECK_SUCCESS(MPI_Info_free(&info));
}

static void fortran_types_can_be_read_but_not_set(void) {
  MPI_Info info;
  CHECK_SUCCESS(MPI_Abi_get_fortran_info(&info));
  check_info(info, "mpi_integer_size", "4");
  check_info(info, "mpi_complex32_supported", "true");
  CHECK_ERROR(MPI_Abi_set_fortran_info(info), MPI_ERR_ABI);
  CHECK_SUCCESS(MPI_Info_free(&info));

  int64_t yes = -1, no = -1;
  int is_set = 0;
  CHECK_SUCCESS(MPI_Abi_get_fortran_booleans(sizeof yes, &yes, &no, &is_set));
  CHECK(yes == 1 && no == 0 && is_set);
  CHECK_ERROR(MPI_Abi_get_fortran_booleans(3, &yes, &no, &is_set), MPI_ERR_ARG);
  CHECK_ERROR(MPI_Abi_set_fortran_booleans(sizeof yes, &yes, &no), MPI_ERR_ABI);
}

int main(int argc, char** argv) {
  the_abi_describes_itself();  // also before MPI_Init
  MPI_Init(&argc, &argv);
  return_errors();
  predefined_handles_have_their_own_values_as_integers();
  a_handle_made_by_the_user_survives_as_an_integer();
  a_status_survives_every_conversion();
  the_abi_describes_itself();
  fortran_types_can_be_read_but_not_set();
  return MPI_Finalize();
}
