#pragma once

#include "libmpi/attached/error_handler.hpp"
#include "libmpi/attached/info.hpp"

namespace mpid::comm {

class Session : public attached::ErrorTarget {
 public:
  static constexpr ObjectKind object_kind = ObjectKind::session;
  explicit Session(attached::ErrorHandler& handler) : attached::ErrorTarget(object_kind, handler) {}

  Ref<attached::Info> hints = make_ref<attached::Info>();
  Ref<Object> send_buffer;
};

}  // namespace mpid::comm
