#include "libmpi/bindings/arguments.hpp"
#include "libmpi/bindings/hints.hpp"
#include "libmpi/construct/hardware.hpp"
#include "libmpi/dynamic/environment.hpp"
#include "mpid/base/text.hpp"

namespace mpid::bindings {
namespace {

std::string_view checked_key(const char* key) {
  if (key == nullptr || *key == '\0') fail(ErrorCode::info_key, "the key is null or empty");
  if (std::strlen(key) >= MPI_MAX_INFO_KEY) {
    fail(ErrorCode::info_key, "the key {} is longer than {} bytes", in_quotes(key), MPI_MAX_INFO_KEY - 1);
  }
  return key;
}

const std::string* find_value(MPI_Info info, const char* key, int* flag) {
  const std::string* value = checked<attached::Info>(info).find(checked_key(key));
  store(flag, value != nullptr, "the flag");
  return value;
}

void mpi_info_create(MPI_Info* info) { give_info(make_ref<attached::Info>(), info); }

void mpi_info_create_env(int /*argc*/, char** /*argv*/, MPI_Info* info) {
  const Ref<attached::Info> environment = make_ref<attached::Info>();
  dynamic::describe_process(*environment);
  give_info(environment, info);
}

void mpi_get_hw_resource_info(MPI_Info* hw_info) { give_info(construct::hardware_resources(), hw_info); }

void mpi_info_dup(MPI_Info info, MPI_Info* newinfo) { give_info(checked<attached::Info>(info).copy(), newinfo); }

void mpi_info_free(MPI_Info* info) {
  auto& object = checked<attached::Info>(required(info, "the info object"));
  if (is_predefined(object)) fail(ErrorCode::info, "MPI_INFO_ENV cannot be freed");
  free_handle(object, info);
}

void mpi_info_set(MPI_Info info, const char* key, const char* value) {
  auto& object = checked<attached::Info>(info);
  const std::string_view name = checked_key(key);
  if (value == nullptr || std::strlen(value) > MPI_MAX_INFO_VAL) {
    fail(ErrorCode::info_value, "the value of {} is null or longer than {} bytes", in_quotes(name), MPI_MAX_INFO_VAL);
  }
  object.set(name, value);
}

void mpi_info_delete(MPI_Info info, const char* key) {
  if (!checked<attached::Info>(info).erase(checked_key(key)))
    fail(ErrorCode::info_nokey, "{} is not set", in_quotes(key));
}

void mpi_info_get(MPI_Info info, const char* key, int valuelen, char* value, int* flag) {
  if (valuelen < 0) fail(ErrorCode::arg, "the length of the value is {}", valuelen);
  const std::string* found = find_value(info, key, flag);
  if (found != nullptr) store_text(value, std::size_t{1} + valuelen, *found, "the value");
}

void mpi_info_get_string(MPI_Info info, const char* key, int* buflen, char* value, int* flag) {
  if (const std::string* found = find_value(info, key, flag)) store_sized_text(value, buflen, *found, "the value");
}

void mpi_info_get_valuelen(MPI_Info info, const char* key, int* valuelen, int* flag) {
  if (const std::string* found = find_value(info, key, flag)) store(valuelen, found->size(), "the length");
}

void mpi_info_get_nkeys(MPI_Info info, int* nkeys) { store(nkeys, checked<attached::Info>(info).entries().size()); }

void mpi_info_get_nthkey(MPI_Info info, int n, char* key) {
  const std::vector<attached::Info::Entry>& entries = checked<attached::Info>(info).entries();
  if (n < 0 || n >= std::ssize(entries)) fail(ErrorCode::arg, "there is no key {} among {}", n, entries.size());
  store_text(key, MPI_MAX_INFO_KEY, entries[n].key, "the key");
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/info.inc"
