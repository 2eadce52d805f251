#include "mpid/service/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include <array>
#include <cstdlib>
#include <string>

#include "mpid/base/text.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_message_bytes = 8192;

struct Level {
  spdlog::level::level_enum of_spdlog;
  int of_journal;
};
constexpr std::array<Level, 3> levels{
    {{spdlog::level::info, LOG_INFO}, {spdlog::level::warn, LOG_WARNING}, {spdlog::level::err, LOG_ERR}}};

// systemd names the stream that it gave us, so a redirected stderr is told apart from it.
bool stderr_is_journal() {
  const char* const stream = std::getenv("JOURNAL_STREAM");
  struct stat status{};
  return stream != nullptr && ::fstat(STDERR_FILENO, &status) == 0 &&
         stream == fmt::format("{}:{}", status.st_dev, status.st_ino);
}

spdlog::logger make_stderr_logger() {
  spdlog::logger logger{"mpid", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  logger.set_pattern("%Y-%m-%d %H:%M:%S.%e %n %l: %v");
  return logger;
}

bool send_to_journal(int priority, const std::string& job, const std::string& line) {
  const char* const job_field = job.empty() ? nullptr : "MPID_JOB=%s";  // a null pointer ends the list
  return sd_journal_send("MESSAGE=%s", line.c_str(), "PRIORITY=%d", priority, "SYSLOG_IDENTIFIER=mpid", job_field,
                         job.c_str(), nullptr) >= 0;
}

}  // namespace

void write_log(LogLevel level, std::string_view job, std::string_view message) {
  static const bool use_journal = stderr_is_journal();
  static spdlog::logger logger = make_stderr_logger();

  const std::string id = printable(job);
  const std::string line = (id.empty() ? "" : "job " + id + ": ") + printable(message.substr(0, max_message_bytes));
  const Level& codes = levels[static_cast<std::size_t>(level)];
  if (use_journal && send_to_journal(codes.of_journal, id, line)) return;
  logger.log(codes.of_spdlog, spdlog::string_view_t{line});
}

}  // namespace mpid
