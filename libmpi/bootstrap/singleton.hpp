#pragma once

#include <memory>

#include "libmpi/bootstrap/launcher.hpp"

namespace mpid::bootstrap {

// The launcher of a process without a supervisor. Used as it is, it makes a world of one process.
class Unsupervised : public Launcher {
 public:
  Result<void> fill_welcome();  // with the settings of MPID_SET_*

  bool supervised() const override { return false; }
  int socket() const override { return -1; }
  void read_mail() override {}

  void publish_endpoint(std::string /*content*/) override {}
  void find_endpoint(std::uint32_t /*rank*/) override {}
  void ask(const wire::Spawn& /*question*/) override { refuse(); }
  void ask(const wire::Name& /*question*/) override { refuse(); }
  void warn(const wire::Warning& warning) override;
  void finalize() override { released = true; }

 private:
  void refuse() { on_answer({.ok = false, .text = "this process was not started by mpictl"}); }
  void report_and_exit(const wire::Abort& abort) override;
  void report_and_exit(const wire::LinkFailed& failure) override;
  virtual void before_exit(int /*status*/) {}
};

Result<std::unique_ptr<Launcher>> run_as_singleton();

// Called before an abort, which may come from a signal handler.
void flush_standard_streams();

// Ends a process that has no launcher to report for it.
[[noreturn]] void abort_alone(const wire::Abort& abort);

}  // namespace mpid::bootstrap
