// A detached job or an array, on the node that took it, until it has ended.
#pragma once

#include <optional>

#include "mpid/daemon/detached/dependencies.hpp"

namespace mpid {

class Submitted {
 public:
  // It is accepted once it runs, or waits with its record on disk. A failure before that is its submitter's to hear.
  Submitted(const Node& node, protocol::Record record, bool is_accepted);
  virtual ~Submitted() = default;

  void begin();
  void cancel(const protocol::Cancel& cancel, bool hurried);

  const protocol::Record& record() const { return record_; }
  const protocol::JobInfo& info() const { return record_.part().job(); }
  const std::string& id() const { return info().id(); }
  bool is_accepted() const { return is_accepted_; }
  bool has_ended() const { return info().has_result(); }
  [[nodiscard]] Work observe(Callback on_change) { return observers_.add(std::move(on_change)); }
  [[nodiscard]] Work expect_reader() const { return readers_; }  // of the output, from its first line

 protected:
  virtual void proceed() = 0;  // its dependencies are met
  virtual void stop() = 0;     // the record has a cancel

  protocol::JobInfo& mutable_info() { return *record_.mutable_part()->mutable_job(); }
  void save(RecordStore::Done done = {});
  void wait_for(const std::string& what);
  void accept();
  void fail(const Error& why);
  void finish(const protocol::JobResult& result);
  void finish(protocol::JobInfo ended, bool is_in_history);
  bool is_finishing() const { return is_finishing_; }
  virtual void changed() { observers_.notify(node_.loop); }

  const Node& node_;
  protocol::Record record_;
  Work readers_ = std::make_shared<char>();  // counted by its owners

 private:
  bool is_accepted_;
  bool is_finishing_ = false;
  std::optional<Dependencies> dependencies_;
  Work writing_;
  Observers observers_;
  Lifetime lifetime_;
};

}  // namespace mpid
