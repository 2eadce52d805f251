#pragma once

#include "libmpi/attached/error_handler.hpp"
#include "libmpi/attached/info.hpp"

namespace mpid {

class Session : public ErrorTarget {
 public:
  static constexpr ObjectKind object_kind = ObjectKind::session;
  explicit Session(ErrorHandler& handler) : ErrorTarget(object_kind, handler) {}

  Ref<Info> hints = make_ref<Info>();
  Ref<Object> send_buffer;
};

}  // namespace mpid
