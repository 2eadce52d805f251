// A file that a group of processes has open. Offsets here count etypes of the view, as the user's do.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "libmpi/attached/error_handler.hpp"
#include "libmpi/io/precondition.hpp"
#include "libmpi/io/shared_pointer.hpp"
#include "libmpi/io/two_phase.hpp"

namespace mpid::io {

struct OpenMode {
  bool read = false;
  bool write = false;
  bool create = false;
  bool exclusive = false;
  bool delete_on_close = false;
  bool sequential = false;
  bool append = false;
  bool whole_etypes = true;  // an access must have a whole number of them
  int given = 0;             // the amode argument, in the user's ABI
};

enum class Whence : std::uint8_t { start, current, end };

// Where an access starts. Unless the offset is given, the access advances that file pointer.
struct Start {
  enum class Kind : std::uint8_t { given, individual_pointer, shared_pointer, in_rank_order };

  Kind kind = Kind::given;
  Count offset = 0;
};

class File final : public attached::ErrorTarget {
 public:
  static constexpr ObjectKind object_kind = ObjectKind::file;

  // Collective

  File(comm::Communicator& communicator, const std::string& name, const OpenMode& mode, const attached::Info& hints);
  // Fails if it cannot be closed now. After close() it is closed, even if that fails.
  void prepare_to_close() const;
  void close();

  void resize(Count bytes);
  void preallocate(Count bytes);
  void sync();
  void set_hints(const attached::Info& hints);
  void set_atomic(bool atomic);
  // The function arguments below check and convert the user's arguments, which may fail on only some processes. Without
  // a displacement, the view starts at the shared pointer.
  void set_view(std::optional<Count> displacement, FunctionRef<View(Count displacement)> make,
                FunctionRef<const attached::Info&()> hints);
  void seek_shared(Count offset, FunctionRef<Whence()> whence);

  Ref<p2p::Request> start_collective(Direction direction, const Start& start, FunctionRef<UserData()> data);
  void begin_split(Direction direction, const Start& start, FunctionRef<UserData()> data);
  Ref<p2p::Request> end_split(Direction direction, Start::Kind kind);

  // Local

  p2p::Status transfer(Direction direction, const Start& start, UserData data);
  Ref<p2p::Request> start_transfer(Direction direction, const Start& start, UserData data);

  const OpenMode& mode() const { return mode_; }
  comm::Group& group() const { return communicator_->group(); }
  const View& view() const { return view_; }
  bool atomic() const { return atomic_; }
  Count size() const;
  Ref<attached::Info> hints() const;

  void seek(Count offset, FunctionRef<Whence()> whence);
  Count position() const;
  Count shared_position() { return shared_pointer_->fetch_add(0) / view_.etype_bytes(); }
  Count byte_offset(Count offset) const;

 private:
  class DeferredAccess;
  struct Split {
    Direction direction;
    Start::Kind kind;
    Ref<p2p::Request> request;
  };

  bool is_rank_zero() const { return communicator_->rank() == 0; }
  void await_deferred_accesses() const;
  comm::Communicator& idle_communicator() const;
  void open_everywhere(const attached::Info& hints);
  void require_one_file();
  void change_view(std::optional<Count> displacement, FunctionRef<View(Count)> make,
                   FunctionRef<const attached::Info&()> hints);
  void change_size(Count bytes, void (Storage::*change)(Count) const);
  void require_random_access() const;
  void require_no_split() const;
  Count seek_target(Count offset, Whence whence, Count current) const;

  Access prepare(Direction direction, const Start& start, UserData data) const;
  ByteRange claim(const Start& start, const Access& access);
  Count claim_in_rank_order(Count bytes);
  bool uses_two_phase(const Start& start) const;
  void take_part_without_data(Direction direction, const Start& start);
  p2p::Status access_independently(const Access& access, ByteRange positions) const;

  Ref<comm::Communicator> communicator_;  // a duplicate, so that our messages never match the user's
  std::string name_;
  OpenMode mode_;
  Storage storage_;
  std::string path_to_delete_;
  View view_;
  CollectiveBuffering buffering_;
  bool atomic_ = false;
  Count pointer_ = 0;  // both pointers are positions of the view, in bytes
  std::optional<SharedPointer> shared_pointer_;
  Precondition view_is_set_;
  Precondition pointer_is_set_;
  Precondition shared_pointer_is_set_;
  TwoPhaseQueue two_phase_;
  int deferred_accesses_ = 0;
  std::optional<Split> split_;
};

// The outcome of the latest MPI_File_open. A program that ignores a failure goes on with MPI_FILE_NULL.
Precondition& file_is_open();

}  // namespace mpid::io
