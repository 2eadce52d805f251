// The C++ classes that MPI 3 removed, with each kind of callback. It prints its library's name if all is well.
#include <mpi.h>

#include <cstdio>
#include <cstdlib>

#define CHECK(condition) ((condition) ? (void)0 : (std::fprintf(stderr, "line %d\n", __LINE__), std::exit(1)))

namespace {

int deleted = 0;
int handled = 0;

void join_digits(const void* in, void* inout, int count, const MPI::Datatype& type) {
  CHECK(type.Get_size() == sizeof(int) && count == 1);
  *static_cast<int*>(inout) += *static_cast<const int*>(in) * 10;
}

int copy_next(const MPI::Comm& comm, int /*key*/, void* state, void* value, void* copy, bool& is_copied) {
  CHECK(comm.Get_size() == 2 && state == &deleted);
  *static_cast<char**>(copy) = static_cast<char*>(value) + 1;
  is_copied = true;
  return MPI::SUCCESS;
}

template <class Owner>
int count_deletion(Owner& /*owner*/, int /*key*/, void* /*value*/, void* state) {
  ++*static_cast<int*>(state);
  return MPI::SUCCESS;
}

void note_error(MPI::Comm& comm, int* code, ...) { handled = comm.Get_size() == 2 ? MPI::Get_error_class(*code) : -1; }

void use_attributes(MPI::Intracomm& world) {
  static char letters[] = "ab";
  char* found = nullptr;
  const int key = MPI::Comm::Create_keyval(copy_next, count_deletion<MPI::Comm>, &deleted);
  world.Set_attr(key, letters);
  MPI::Intracomm copy = world.Dup();
  CHECK(copy.Get_attr(key, static_cast<void*>(&found)) && *found == 'b');
  copy.Free();
  MPI::Datatype pair = MPI::INT.Create_contiguous(2);
  MPI::Datatype::Copy_attr_function* no_copy = nullptr;
  pair.Set_attr(MPI::Datatype::Create_keyval(no_copy, count_deletion<MPI::Datatype>, &deleted), letters);
  pair.Free();
  CHECK(deleted == 2 && pair == MPI::DATATYPE_NULL && copy == MPI::COMM_NULL);
}

void raise_errors(MPI::Intracomm& world) {
  world.Set_errhandler(MPI::Comm::Create_errhandler(note_error));
  world.Send(&handled, 1, MPI::INT, 7, 0);
  CHECK(handled == MPI::ERR_RANK);
  world.Set_errhandler(MPI::ERRORS_THROW_EXCEPTIONS);
  try {
    world.Send(&handled, 1, MPI::INT, 0, -5);
  } catch (const MPI::Exception& error) {
    handled = const_cast<MPI::Exception&>(error).Get_error_class();
  }
  CHECK(handled == MPI::ERR_TAG);
}

void run_request() {
  const auto query = [](void* /*state*/, MPI::Status& status) {
    return status.Set_tag(6), status.Set_cancelled(false), 0;
  };
  MPI::Grequest request = MPI::Grequest{}.Start(query, [](void*) { return 0; }, [](void*, bool) { return 0; }, nullptr);
  MPI::Status status;
  request.Complete();
  request.Wait(status);
  CHECK(status.Get_tag() == 6);
}

}  // namespace

int main() {
  MPI::Init();
  MPI::Intracomm& world = MPI::COMM_WORLD;
  MPI::Op join;
  int number = world.Get_rank() + 1;
  join.Init(join_digits, false);
  use_attributes(world);
  raise_errors(world);
  run_request();
  world.Allreduce(MPI::IN_PLACE, &number, 1, MPI::INT, join);
  CHECK(number == 12);
  char version[MPI_MAX_LIBRARY_VERSION_STRING];
  MPI_Get_library_version(version, &number);
  if (world.Get_rank() == 0) std::printf("%.4s", version);
  MPI::Finalize();
}
