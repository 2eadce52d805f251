#include "libmpi/bootstrap/singleton.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "libmpi/support/random.hpp"
#include "mpid/base/settings_table.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

constexpr std::uint64_t link_timeout_ms = 20'000;
constexpr int ended_by_us_status = 125;

std::string host_name() {
  utsname names{};
  ::uname(&names);
  return names.nodename;
}

[[noreturn]] void exit_saying(int status, const std::string& text) {
  std::fflush(stdout);
  const char* rank = std::getenv(wire::rank_variable);
  std::fprintf(stderr, "mpid: rank %s on %s: %s\n", printable(rank != nullptr ? rank : "0").c_str(),
               printable(host_name()).c_str(), printable(text).c_str());
  std::fflush(stderr);
  ::_exit(status);
}

class Singleton final : public Launcher {
 public:
  bool supervised() const override { return false; }
  int socket() const override { return -1; }
  void read_mail() override {}

  // There is no other rank to tell or to ask.
  void publish_card(std::string /*content*/) override {}
  void find_card(std::uint32_t /*rank*/) override {}
  void ask(const wire::Spawn& /*question*/) override { refuse(); }
  void ask(const wire::Name& /*question*/) override { refuse(); }
  void finalize() override { released = true; }

  void die_of(const wire::Abort& abort) override { abort_alone(abort); }
  void die_of(const wire::LinkFailed& failure) override {
    exit_saying(ended_by_us_status,
                fmt::format("lost rank {} of a connected job: {}", failure.peer_rank, failure.reason));
  }

 private:
  void refuse() { on_answer({.ok = false, .text = "this process was not started by mpictl"}); }
};

}  // namespace

Result<std::unique_ptr<Launcher>> run_as_singleton() {
  Result<JobSettings> settings = job_settings_from_environment();
  if (!settings) return settings.error();
  std::unique_ptr<Launcher> launcher = std::make_unique<Singleton>();
  wire::Welcome& place = launcher->place;
  place.version = wire::version;
  fill_randomly(place.world);
  place.universe_size = static_cast<std::uint32_t>(::sysconf(_SC_NPROCESSORS_ONLN));
  place.node_of_rank = {0};
  place.node_name = host_name();
  place.address = "127.0.0.1";
  place.link_timeout_ms = link_timeout_ms;
  place.transports = settings->transports;
  place.eager_limit_bytes = settings->eager_limit_bytes;
  return launcher;
}

void abort_alone(const wire::Abort& abort) {
  const int status = abort.code != 0 && abort.code % 256 == 0 ? 1 : abort.code;
  exit_saying(status, abort.reason.empty() ? fmt::format("called MPI_Abort with code {}", abort.code) : abort.reason);
}

}  // namespace mpid
