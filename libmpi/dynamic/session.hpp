// A session, and the sets of processes that it offers.
#pragma once

#include <span>
#include <string_view>

#include "libmpi/attached/error_handler.hpp"
#include "libmpi/attached/info.hpp"
#include "libmpi/comm/group.hpp"

namespace mpid {

class Session : public ErrorTarget {
 public:
  static constexpr ObjectKind object_kind = ObjectKind::session;
  explicit Session(ErrorHandler& handler) : ErrorTarget(object_kind, handler) {}

  static inline int open_count = 0;

  Ref<Info> hints = make_ref<Info>();
  Ref<Object> send_buffer;
};

std::span<const std::string_view> process_set_names();
Ref<Group> process_set(std::string_view name);  // fails for an unknown name

}  // namespace mpid
