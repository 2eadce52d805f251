#pragma once

#include <cstdlib>

#include "libmpi/bootstrap/exit_status.hpp"
#include "libmpi/transport/fabric.hpp"
#include "libmpi/transport/ofi/work.hpp"

namespace mpid::transport::ofi {

inline constexpr std::size_t completion_batch = 16;

// For a failure of the endpoint itself, and not of the way to one peer.
[[noreturn]] inline void end_job(const FabricContext& context, const Error& why) {
  context.launcher.end_job(wire::Abort{bootstrap::ended_by_mpid_status, why.context("libfabric").message()});
}

// Passes one batch to `on_end(Work&, bytes)` and `on_failure(Work&, why)`. Returns whether there was any.
bool read_completions(const FabricContext& context, const CompletionQueue& from, const auto& on_end,
                      const auto& on_failure) {
  fi_cq_tagged_entry completions[completion_batch];
  const ssize_t count = ::fi_cq_read(from.queue.get(), completions, completion_batch);
  if (count == -FI_EAGAIN || count == -FI_EINTR) return false;
  if (count == -FI_EAVAIL) {
    fi_cq_err_entry failures[2]{};  // a newer library's entry is longer
    if (::fi_cq_readerr(from.queue.get(), failures, 0) <= 0) return false;
    auto* work = static_cast<Work*>(failures[0].op_context);
    if (work != nullptr) on_failure(*work, library().fi_strerror(std::abs(failures[0].err)));
    return true;
  }
  if (count < 0) end_job(context, outcome("fi_cq_read", count).error());
  for (const fi_cq_tagged_entry& completion : std::span{completions, static_cast<std::size_t>(count)}) {
    on_end(*static_cast<Work*>(completion.op_context), completion.len);
  }
  return count > 0;
}

}  // namespace mpid::transport::ofi
