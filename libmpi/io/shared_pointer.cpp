#include "libmpi/io/shared_pointer.hpp"

#include <utility>

#include "libmpi/coll/collectives.hpp"
#include "libmpi/p2p/processes.hpp"

namespace mpid::io {
namespace {

constexpr int question_tag = 0;
constexpr int answer_tag = 1;

}  // namespace

SharedPointer::SharedPointer(comm::Communicator& communicator) : communicator_(communicator) {
  if (communicator.rank() == 0) word_ = &unshared_word_;
  if (communicator.size() == 1) return;
  if (communicator.rank() == 0) {
    file_ = SharedFile::create();
    map_word(file_);
    if (mapping_.start() != nullptr) address_ = file_.address();
  }
  coll::broadcast(communicator, bytes_of(address_), 0);
  if (communicator.rank() == 0) {
    serving_ = true;
    for (int rank = 1; rank < communicator.size() && !for_other_nodes_; ++rank) {
      if (address_.pid == 0 || !p2p::shares_memory(communicator.peer(rank))) for_other_nodes_.emplace();
    }
    question_.watcher = this;
    answer_.watcher = this;
    await_question();
  }
}

SharedPointer::~SharedPointer() { stop_serving(); }

void SharedPointer::map_word(const SharedFile& file) {
  mapping_ = Mapping{file, sizeof *word_};
  if (mapping_.start() != nullptr) word_ = reinterpret_cast<std::atomic<Count>*>(mapping_.start());
}

Count SharedPointer::fetch_add(Count amount) {
  if (word_ == nullptr && address_.pid != 0 && p2p::shares_memory(communicator_.peer(0))) {
    map_word(SharedFile::open(std::exchange(address_, {})));
  }
  return word_ != nullptr ? word_->fetch_add(amount) : ask(amount);
}

// Answers come in the order of the questions, so those of several threads cannot be mixed up.
Count SharedPointer::ask(Count amount) {
  const p2p::Context context = communicator_.context(comm::Purpose::one_sided);
  Count before = 0;
  p2p::Receive answer;
  answer.receive(bytes_of(before), {context, 0, answer_tag});
  p2p::Send question;
  question.send(bytes_of(amount), communicator_.peer(0), {context, communicator_.rank(), question_tag});
  question.wait();
  answer.wait();
  answer.throw_if_failed();
  return before;
}

void SharedPointer::set(Count value) {
  if (communicator_.rank() == 0) word_->store(value);
}

void SharedPointer::stop_serving() {
  if (!serving_) return;
  p2p::wait_until([this] { return !answering_; });
  serving_ = false;
  for_other_nodes_.reset();
  question_.cancel();
}

void SharedPointer::await_question() {
  answering_ = false;
  question_.receive(bytes_of(message_),
                    {communicator_.context(comm::Purpose::one_sided), p2p::any_source, question_tag});
}

void SharedPointer::run() {
  if (!serving_) return;
  if (answering_) {
    if (answer_.done()) await_question();
  } else if (question_.done() && !is_interruption(question_.status.error)) {
    answering_ = true;
    message_ = word_->fetch_add(message_);
    answer_.send(bytes_of(message_), communicator_.peer(question_.status.source),
                 {communicator_.context(comm::Purpose::one_sided), 0, answer_tag});
  }
}

}  // namespace mpid::io
