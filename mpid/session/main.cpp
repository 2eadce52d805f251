// mpid-session USER account|session SECONDS SUPERVISOR UID GID [GROUP...]
//
// Passes a job through the PAM service `mpid`, and runs its supervisor with the given ids. With a session it stays, as
// the supervisor's parent, to close that; and it ends as the supervisor did. A refusal goes to standard error.
//
// It is a process of its own because PAM's modules change their caller's limits, may fork, and may hang.
#include <fcntl.h>
#include <security/pam_appl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <span>

#include "mpid/base/file.hpp"
#include "mpid/base/text.hpp"
#include "mpid/launch/child_setup.hpp"
#include "mpid/protocol/protocol.hpp"

namespace mpid {
namespace {

[[noreturn]] void refuse(std::string_view why) {
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, why.data(), why.size());
  ::_exit(protocol::exit_status::refused);
}

extern "C" void give_up(int /*alarm*/) { refuse("PAM has not answered in time"); }

// Nobody is there to answer a prompt. The last message explains a refusal.
int converse(int count, const pam_message** messages, pam_response** responses, void* last_message) {
  for (const pam_message* message : std::span{messages, static_cast<std::size_t>(count)}) {
    if (message->msg_style != PAM_ERROR_MSG && message->msg_style != PAM_TEXT_INFO) return PAM_CONV_ERR;
    *static_cast<std::string*>(last_message) = message->msg;
  }
  *responses = static_cast<pam_response*>(std::calloc(count, sizeof(pam_response)));
  return *responses != nullptr ? PAM_SUCCESS : PAM_BUF_ERR;
}

std::string own_cgroups() {
  const Result<std::string> text = read_file("/proc/self/cgroup", 64 << 10);
  return text ? *text : "";
}

class Pam {
 public:
  explicit Pam(const char* user) : user_(user) {
    check(::pam_start("mpid", user, &conversation_, &handle_));
    check(::pam_set_item(handle_, PAM_TTY, "mpid"));  // what access.conf can name
    check(::pam_acct_mgmt(handle_, 0));
  }

  // Debian's pam_limits resets the limits that limits.conf does not name to those of init. Verbs need the service's own
  // limit on locked memory.
  void open_session() {
    const std::string cgroups = own_cgroups();
    rlimit before{};
    rlimit of_init{};
    rlimit after{};
    ::getrlimit(RLIMIT_MEMLOCK, &before);
    check(::pam_open_session(handle_, 0));
    ::prlimit(1, RLIMIT_MEMLOCK, nullptr, &of_init);
    ::getrlimit(RLIMIT_MEMLOCK, &after);
    if (after.rlim_max == of_init.rlim_max) ::setrlimit(RLIMIT_MEMLOCK, &before);
    if (own_cgroups() == cgroups) return;
    close_session();
    refuse("PAM has moved it out of the job's cgroup; take pam_systemd out of /etc/pam.d/mpid");
  }

  void close_session() { ::pam_end(handle_, ::pam_close_session(handle_, PAM_SILENT)); }

 private:
  void check(int status) {
    if (status == PAM_SUCCESS) return;
    refuse(fmt::format("PAM refuses {}: {}", user_,
                       last_message_.empty() ? ::pam_strerror(handle_, status) : trimmed(last_message_)));
  }

  const char* user_;
  std::string last_message_;
  pam_conv conversation_{converse, &last_message_};
  pam_handle_t* handle_ = nullptr;
};

[[noreturn]] void run_supervisor(const char* program, const Identity& identity) {
  ::dup2(STDOUT_FILENO, STDERR_FILENO);
  close_descriptors_from(protocol::control_descriptor + 1);
  reset_signals();
  if (!become(identity)) ::_exit(protocol::exit_status::refused);
  const char* const arguments[] = {program, nullptr};
  const char* const environment[] = {plain_path, nullptr};
  execute(arguments, environment);
}

[[noreturn]] void end_as(int status) {
  if (WIFSIGNALED(status)) {
    const rlimit no_core{};
    ::setrlimit(RLIMIT_CORE, &no_core);
    reset_signals();
    (void)::raise(WTERMSIG(status));
  }
  ::_exit(WEXITSTATUS(status));
}

[[noreturn]] void run(std::span<char*> words) {
  const auto number = [](const char* text) { return static_cast<unsigned>(std::strtoul(text, nullptr, 10)); };
  if (words.size() < 7 || ::geteuid() != 0) refuse("only mpid starts this program\n");
  Identity identity{.user = number(words[5]), .group = number(words[6])};
  for (const char* group : words.subspan(7)) identity.groups.push_back(number(group));

  (void)::signal(SIGALRM, give_up);
  ::alarm(number(words[3]));
  Pam pam{words[1]};
  const bool with_session = std::string_view{words[2]} == "session";
  if (with_session) pam.open_session();
  ::alarm(0);
  if (!with_session) run_supervisor(words[4], identity);

  sigset_t others;  // a signal to the whole scope is the supervisor's business
  ::sigfillset(&others);
  ::sigdelset(&others, SIGALRM);
  ::sigprocmask(SIG_SETMASK, &others, nullptr);
  const pid_t supervisor = ::fork();
  if (supervisor == 0) run_supervisor(words[4], identity);
  const Error failure = errno_error("fork");
  ::close(protocol::control_descriptor);
  int status = 0;
  if (supervisor > 0) TEMP_FAILURE_RETRY(::waitpid(supervisor, &status, 0));
  ::alarm(number(words[3]));
  pam.close_session();
  if (supervisor < 0) refuse(failure.message());
  end_as(status);
}

}  // namespace
}  // namespace mpid

int main(int argc, char** argv) { mpid::run({argv, argv + argc}); }
