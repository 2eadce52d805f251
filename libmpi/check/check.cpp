#include "libmpi/check/check.hpp"

#include <atomic>

#include "libmpi/check/buffers.hpp"
#include "libmpi/check/collectives.hpp"
#include "libmpi/check/handles.hpp"
#include "libmpi/check/messages.hpp"
#include "libmpi/check/variables.hpp"
#include "libmpi/check/windows.hpp"
#include "libmpi/messaging/message_args.hpp"
#include "libmpi/p2p/losses.hpp"
#include "libmpi/support/engine_lock.hpp"

namespace mpid::check {
namespace {

using watch::Call;

// Below MPI_THREAD_MULTIPLE the engine's lock keeps no two threads of the program apart, so this needs none.
class ThreadRules {
 public:
  void limit(bool to_this_one) {
    is_limited_ = true;
    if (to_this_one) only_thread_ = __builtin_thread_pointer();
  }

  void enter(const Call& call) {
    if (!applies_to(call)) return;
    if (only_thread_ != nullptr && only_thread_ != __builtin_thread_pointer()) {
      report(
          "a thread other than the main one calls MPI, which needs MPI_Init_thread with MPI_THREAD_SERIALIZED or more",
          {mention(call.site, "")});
    }
    if (const std::int64_t other = inside_.exchange(call.site); other >= 0) {
      report("two threads are in MPI at once, which needs MPI_THREAD_MULTIPLE",
             {mention(static_cast<watch::SiteIndex>(other), ""), mention(call.site, "")});
    }
  }

  void leave(const Call& call) {
    if (applies_to(call)) inside_ = -1;
  }

 private:
  // Calls that only ask, such as MPI_Comm_rank, do no harm.
  bool applies_to(const Call& call) const {
    const bool communicates = call.operation.kind != watch::Operation::Kind::none || !call.requests.empty() ||
                              call.is_probe || call.is_finalize || call.synchronization != watch::Synchronization::none;
    return is_limited_ && communicates && call.outer == nullptr && !engine_lock.is_shared();
  }

  bool is_limited_ = false;
  void* only_thread_ = nullptr;
  std::atomic<std::int64_t> inside_ = -1;  // the site of the call under way
};

class Check final : public watch::Observer {
 public:
  explicit Check(bool (*has_sessions)()) : has_sessions_(has_sessions) {}

  void begin(Call& call) override {
    thread_rules.enter(call);
    variables_.check(call);
    try {
      buffers_.begin(call);
      messages_.begin(call);
      windows_.begin(call);
      if (call.form == coll::Form::blocking) compare_collective(call, pairs_, labels_);
      if (call.is_finalize && !p2p::outlives_losses()) labels_.flush();
    } catch (const MpiError&) {
      end(call);
      throw;
    }
  }

  void end(Call& call) override {
    if (call.form != coll::Form::blocking && call.has_succeeded) compare_collective(call, pairs_, labels_);
    buffers_.end(call);
    messages_.end(call);
    windows_.end(call);
    handles_.end(call);
    postponed_.end(call);
    thread_rules.leave(call);
    if (!call.is_finalize || !call.has_succeeded || has_sessions_() || comm::has_trouble) return;
    while (p2p::progress()) {
    }
    handles_.check_at_end();
    messages_.settle_all();
    pairs_.require_none_left();
  }

  ThreadRules thread_rules;

 private:
  bool (*has_sessions_)();
  Pairs pairs_;
  Labels labels_{[this](Label label) {
    label.kind == Label::Kind::access ? windows_.take(label) : pairs_.take(std::move(label));
  }};
  Postponed postponed_;
  Variables variables_{postponed_};
  Buffers buffers_{postponed_};
  Messages messages_{pairs_, labels_};
  Windows windows_{buffers_, labels_};
  Handles handles_;
};

Check* check = nullptr;

}  // namespace

void start(bool (*has_sessions)()) {
  messaging::standard_mode = p2p::SendMode::unbuffered;
  check = new Check{has_sessions};
  watch::add_observer(*check);
}

void limit_threads(bool to_this_one) {
  if (check != nullptr) check->thread_rules.limit(to_this_one);
}

}  // namespace mpid::check
