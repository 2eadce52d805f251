#include "libmpi/check/labels.hpp"

#include "libmpi/comm/context.hpp"
#include "libmpi/p2p/processes.hpp"
#include "mpid/base/wire_codec.hpp"

namespace mpid::check {
namespace {

constexpr std::size_t max_label_bytes = 64 << 10;

p2p::Context label_context() {
  static const p2p::Context context =
      comm::mix_text(0, "labels") | static_cast<p2p::Context>(comm::Purpose::construction);
  return context;
}

// A label that could not leave at once.
class SlowLabel final : p2p::Task {
 public:
  SlowLabel(std::string bytes, transport::ProcessIndex to, p2p::Envelope envelope, p2p::SendMode mode,
            std::size_t& count)
      : bytes_(std::move(bytes)), count_(++count) {
    send_.watcher = this;
    send_.send(bytes_at(bytes_.data(), bytes_.size()), to, envelope, mode);
    send_.go_on_in_background();
  }

 private:
  void run() override {
    --count_;
    delete this;
  }

  std::string bytes_;
  std::size_t& count_;
  p2p::Send send_;
};

}  // namespace

Labels::Labels(std::function<void(Label)> on_label)
    : on_label_(std::move(on_label)), room_(std::make_unique_for_overwrite<char[]>(max_label_bytes)) {
  receive_.watcher = this;
  receive_.receive(bytes_at(room_.get(), max_label_bytes), {label_context(), p2p::any_source, 0});
}

void Labels::send(transport::ProcessIndex to, Label label) {
  if (to == p2p::own_process()) return on_label_(std::move(label));
  receivers_.insert(to);
  post(to, std::move(label), p2p::SendMode::standard);
}

void Labels::post(transport::ProcessIndex to, Label label, p2p::SendMode mode) {
  std::string bytes = wire::encode_fields(std::move(label));
  const p2p::Envelope envelope{label_context(), static_cast<int>(p2p::own_process()), 0};
  if (mode == p2p::SendMode::standard && p2p::try_send(bytes_at(bytes.data(), bytes.size()), to, envelope)) return;
  new SlowLabel{std::move(bytes), to, envelope, mode, unsent_};  // NOLINT(bugprone-unused-raii): it deletes itself
}

void Labels::run() {
  while (receive_.done()) {
    Result<Label> label = wire::decode_fields<Label>({room_.get(), receive_.status.bytes});
    if (label && receive_.status.error == ErrorCode::success && label->kind != Label::Kind::flush)
      on_label_(std::move(*label));
    receive_.receive(bytes_at(room_.get(), max_label_bytes), {label_context(), p2p::any_source, 0});
  }
}

void Labels::await_sent() {
  if (unsent_ != 0) p2p::wait_until([this] { return unsent_ == 0; });
}

void Labels::flush() {
  for (const transport::ProcessIndex to : std::exchange(receivers_, {}))
    post(to, {.kind = Label::Kind::flush}, p2p::SendMode::synchronous);
  await_sent();
}

}  // namespace mpid::check
