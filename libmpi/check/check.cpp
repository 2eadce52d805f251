#include "libmpi/check/check.hpp"

#include "libmpi/check/buffers.hpp"
#include "libmpi/check/collectives.hpp"
#include "libmpi/check/handles.hpp"
#include "libmpi/check/messages.hpp"
#include "libmpi/check/threads.hpp"
#include "libmpi/check/variables.hpp"
#include "libmpi/check/windows.hpp"
#include "libmpi/messaging/message_args.hpp"
#include "libmpi/p2p/losses.hpp"

namespace mpid::check {
namespace {

using watch::Call;

class Check final : public watch::Observer {
 public:
  explicit Check(Process process) : threads(process), has_sessions_(process.has_sessions) {}

  void begin(Call& call) override {
    threads.begin(call);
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
    threads.end(call);
    if (!call.is_finalize || !call.has_succeeded || has_sessions_() || comm::has_trouble) return;
    while (p2p::progress()) {
    }
    handles_.check_at_end();
    messages_.settle_all();
    pairs_.require_none_left();
  }

  Threads threads;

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

void start(Process process) {
  messaging::standard_mode = p2p::SendMode::unbuffered;
  check = new Check{process};
  watch::add_observer(*check);
}

void limit_threads(bool to_main) {
  if (check != nullptr) check->threads.limit(to_main);
}

}  // namespace mpid::check
