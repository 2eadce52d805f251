#include "libmpi/io/agreement.hpp"

#include <climits>
#include <new>

#include "libmpi/attached/error_codes.hpp"
#include "libmpi/coll/collectives.hpp"

namespace mpid::io {
namespace {

constexpr std::int64_t codes = std::int64_t{1} << 32;

}  // namespace

void Outcome::attempt(FunctionRef<void()> step) {
  if (error_) return;
  try {
    step();
  } catch (const MpiError& error) {
    error_ = error;
  } catch (const std::bad_alloc&) {
    error_.emplace(ErrorCode::no_mem, "out of memory");
  }
}

// The lowest rank with an error wins.
std::int64_t Outcome::vote(int rank) const {
  return error_ ? ((INT_MAX - rank) * codes) + static_cast<std::int64_t>(error_->code) : 0;
}

void Outcome::throw_if_failed(std::int64_t combined_votes) const {
  if (error_) throw MpiError{*error_};
  if (combined_votes == 0) return;
  const auto code = static_cast<ErrorCode>(combined_votes % codes);
  fail(code, "it failed on rank {} of the file's group: {}", INT_MAX - (combined_votes / codes),
       attached::describe(code));
}

void agree_on(comm::Communicator& communicator, FunctionRef<void()> step) {
  Outcome outcome;
  outcome.attempt(step);
  outcome.throw_if_failed(coll::allreduce(communicator, outcome.vote(communicator.rank()), coll::Combine::maximum));
}

void require_same(comm::Communicator& communicator, Count value, const char* what) {
  std::int64_t extremes[] = {value, ~value};
  coll::allreduce(communicator, extremes, coll::Combine::maximum);
  if (extremes[0] != ~extremes[1]) fail(ErrorCode::not_same, "{} is not the same on all processes", what);
}

}  // namespace mpid::io
