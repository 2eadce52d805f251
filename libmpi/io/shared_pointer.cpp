#include "libmpi/io/shared_pointer.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <string>

#include "libmpi/coll/collectives.hpp"
#include "libmpi/p2p/processes.hpp"

namespace mpid {
namespace {

constexpr int question_tag = 0;
constexpr int answer_tag = 1;

}  // namespace

SharedPointer::SharedPointer(Communicator& communicator) : communicator_(communicator) {
  if (communicator.rank() == 0) word_ = &unshared_word_;
  if (communicator.size() == 1) return;
  if (communicator.rank() == 0) {
    create_word();
    serving_ = true;
    question_.watcher = this;
    answer_.watcher = this;
    await_question();
  }
  broadcast(communicator, bytes_of(location_), 0);
}

SharedPointer::~SharedPointer() {
  if (serving_ && !question_.done()) question_.cancel();
  if (word_ != nullptr && word_ != &unshared_word_) ::munmap(word_, sizeof *word_);
}

// Failure only means that everybody asks.
void SharedPointer::create_word() {
  memory_.reset(::memfd_create("mpid-file-pointer", MFD_CLOEXEC));
  struct stat status{};
  if (!memory_ || ::ftruncate(memory_.get(), sizeof *word_) < 0 || ::fstat(memory_.get(), &status) < 0) return;
  map_word(memory_.get());
  if (word_ != &unshared_word_) location_ = {::getpid(), memory_.get(), status.st_dev, status.st_ino};
}

void SharedPointer::map_word(int descriptor) {
  void* address = ::mmap(nullptr, sizeof *word_, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (address != MAP_FAILED) word_ = static_cast<std::atomic<Count>*>(address);
}

void SharedPointer::try_to_map_word() {
  tried_to_map_ = true;
  if (location_.pid == 0 || !shares_memory(communicator_.peer(0))) return;
  const std::string path = "/proc/" + std::to_string(location_.pid) + "/fd/" + std::to_string(location_.descriptor);
  struct stat status{};  // in another pid namespace the path would mean something else
  if (::stat(path.c_str(), &status) < 0 || status.st_dev != location_.device || status.st_ino != location_.inode)
    return;
  if (const Fd memory{::open(path.c_str(), O_RDWR | O_CLOEXEC)}) map_word(memory.get());
}

Count SharedPointer::fetch_add(Count amount) {
  if (word_ == nullptr && !tried_to_map_) try_to_map_word();
  return word_ != nullptr ? word_->fetch_add(amount) : ask(amount);
}

// Answers come in the order of the questions, so those of several threads cannot be mixed up.
Count SharedPointer::ask(Count amount) {
  const Context context = communicator_.context(Purpose::point_to_point);
  Count before = 0;
  Receive answer;
  answer.receive(bytes_of(before), {context, 0, answer_tag});
  send_and_wait(bytes_of(amount), communicator_.peer(0), {context, communicator_.rank(), question_tag});
  answer.wait();
  return before;
}

void SharedPointer::set(Count value) {
  if (communicator_.rank() == 0) word_->store(value);
}

void SharedPointer::stop_serving() {
  if (!serving_) return;
  wait_until([this] { return !answering_; });
  serving_ = false;
  question_.cancel();
}

void SharedPointer::await_question() {
  answering_ = false;
  question_.receive(bytes_of(message_), {communicator_.context(Purpose::point_to_point), any_source, question_tag});
}

void SharedPointer::run() {
  if (!serving_) return;
  if (answering_) {
    if (answer_.done()) await_question();
  } else if (question_.done()) {
    answering_ = true;
    message_ = word_->fetch_add(message_);
    answer_.send(bytes_of(message_), communicator_.peer(question_.status.source),
                 {communicator_.context(Purpose::point_to_point), 0, answer_tag});
  }
}

}  // namespace mpid
