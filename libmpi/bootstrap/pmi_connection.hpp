// The client's side of PMI-1, on the socket that a launcher has passed as PMI_FD.
//
// Each request and each reply is one line of KEY=VALUE words, the first of them `cmd`. A reply with an `rc` other than
// 0 is a refusal.
#pragma once

#include <string>
#include <string_view>

#include "libmpi/bootstrap/key_value_space.hpp"
#include "mpid/base/fd.hpp"

namespace mpid::bootstrap {

class PmiConnection final : public KeyValueSpace {
 public:
  static Result<PmiConnection> open(int socket);
  int socket() const override { return socket_.get(); }

  // Sends the request, and returns the value of `key` in its reply.
  Result<std::string> ask(std::string_view request, std::string_view key = "cmd");
  Result<void> send(std::string_view request);

  Result<void> put(std::string_view key, std::string_view value) override;
  Result<std::string> get(std::uint32_t from_rank, std::string_view key) override;
  Result<void> barrier() override;
  Result<void> enter_barrier() override;
  Result<bool> has_left_barrier() override;
  Result<void> finalize() override;
  void abort(int status) override;

 private:
  Result<std::string> next_line(int flags);  // empty if it would have to wait, or if it was the end of a barrier

  Fd socket_;
  std::string space_;
  std::string received_;
  bool in_barrier_ = false;
};

}  // namespace mpid::bootstrap
