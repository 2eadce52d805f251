#pragma once

#include <list>
#include <string>

#include "mpid/containment/containment.hpp"
#include "mpid/containment/held_child.hpp"
#include "mpid/containment/kill_loop.hpp"
#include "mpid/containment/subreaper.hpp"

namespace mpid {

bool systemd_is_running();

// Containment without systemd's help: a cgroup below our own where that may be written, else the subreaper.
class OwnContainment : public Containment {
 public:
  explicit OwnContainment(Loop& loop);

  Enclosure plan(const std::string& job) const override;
  void start(const EnclosureRequest& request, const ChildBody& body, Started done) override;
  void destroy(const Enclosure& enclosure, Callback on_stuck, Callback done) override;
  Result<Child> start_helper(const ChildBody& body) override;
  Result<std::vector<std::uint32_t>> allowed_cpus() const override { return std::vector<std::uint32_t>{}; }
  void reserve_memory(MemoryShare /*reserved*/) override {}  // our cgroup holds more than jobs

 protected:
  Loop& loop() { return loop_; }
  Subreaper& subreaper() { return subreaper_; }

  // Encloses a child that was meant for a scope.
  Result<EnclosedSupervisor> adopt(const EnclosureRequest& request, HeldChild& child);

  void report(Result<EnclosedSupervisor> outcome, Started done);  // from the loop

 private:
  using Entry = std::function<Result<Child>(int cgroup)>;  // puts the supervisor into a cgroup, or into none for -1

  Result<EnclosedSupervisor> enclose(const EnclosureRequest& request, const Entry& enter);
  Result<Child> enter_cgroup(const std::string& group, const EnclosureRequest& request, const Entry& enter);
  bool sweep(const Enclosure& enclosure);

  struct Report {
    Report(Loop& loop, Result<EnclosedSupervisor> result) : timer(loop), outcome(std::move(result)) {}

    Timer timer;
    Result<EnclosedSupervisor> outcome;
  };

  Loop& loop_;
  Result<std::string> own_cgroup_;
  Subreaper subreaper_;
  std::list<Report> reports_;
  std::list<KillLoop> sweeps_;
};

}  // namespace mpid
