#include "mpid/daemon/jobs/record_store.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "mpid/base/file.hpp"
#include "mpid/base/hash.hpp"
#include "mpid/daemon/jobs/results.hpp"
#include "mpid/daemon/storage.hpp"
#include "mpid/event/unix_socket.hpp"
#include "mpid/launch/job_id.hpp"
#include "mpid/service/log.hpp"

namespace mpid {
namespace {

constexpr std::string_view magic = "mpid record ";
constexpr std::string_view format_version = "1 ";
constexpr std::size_t max_file_bytes = std::size_t{16} << 20;
constexpr std::chrono::seconds retry_delay{1};

std::string header_of(std::string_view body) {
  return fmt::format("{}{}{:016x}\n", magic, format_version, stable_hash(body));
}

std::string encode(const protocol::Record& record) {
  const std::string body = record.SerializeAsString();
  return header_of(body) + body;
}

}  // namespace

Result<Fd> RecordFiles::open() const {
  for (const char* folder : {"", "/jobs", "/live"}) {
    if (Result<void> ready = prepare_own_folder(state_dir_ + folder, 0700); !ready) return ready.error();
  }
  return lock_folder(state_dir_ + "/live");
}

std::vector<std::string> RecordFiles::jobs() const {
  std::vector<std::string> found;
  for (const std::string& folder : {state_dir_ + "/jobs/", state_dir_ + "/live/"}) {
    const Result<std::vector<std::string>> names = list_folder(folder);
    if (!names) continue;
    for (const std::string& name : *names) {
      if (is_unfinished_file(name)) ::unlink((folder + name).c_str());
      if (const std::string job = name.substr(0, name.find('.')); is_job_id(job)) found.push_back(job);
    }
  }
  std::sort(found.begin(), found.end());
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

// The start of a job does not wait for the disk: if the power fails, the job is gone too.
Result<RecordFiles::Handles> RecordFiles::create(const protocol::Record& record) const {
  const std::string& job = record.part().job().id();
  if (Result<void> written = replace_file(record_path(job), encode(record), Durability::cached); !written) {
    return written.error().context("write the job's record");
  }
  Fd result_file{::open(result_path(job).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
  if (!result_file) return errno_error("create {}", result_path(job));
  if (record.role() == protocol::Assignment::LEAD) {
    // The result must find room even if the disk fills up meanwhile, for then the record cannot take it.
    const auto bytes = static_cast<off_t>(max_result_bytes(record.part().job()));
    if (::fallocate(result_file.get(), FALLOC_FL_KEEP_SIZE, 0, bytes) < 0 && (errno == ENOSPC || errno == EDQUOT)) {
      return errno_error("make room for {}", result_path(job));
    }
  }
  Result<Fd> socket = listen_unix(socket_path(job));
  if (!socket) return socket.error();
  return Handles{std::move(result_file), std::move(*socket)};
}

Result<protocol::Record> RecordFiles::read(const std::string& job) const {
  const Result<std::string> content = read_file(record_path(job), max_file_bytes);
  if (!content) return content.error();
  const std::size_t header_bytes = header_of({}).size();
  const std::string body = content->substr(std::min(header_bytes, content->size()));
  protocol::Record record;
  if (content->starts_with(header_of(body)) && record.ParseFromString(body) && record.part().job().id() == job) {
    return record;
  }
  if (content->starts_with(magic) && content->size() > header_bytes &&
      content->compare(magic.size(), format_version.size(), format_version) != 0) {
    return Error{fmt::format("{} has the format of a later mpid", record_path(job)), ENOTSUP};
  }
  return make_error("{} is damaged", record_path(job));
}

Result<void> RecordFiles::write(const protocol::Record& record) const {
  const std::string& job = record.part().job().id();
  Result<void> written = replace_file(record_path(job), encode(record), Durability::on_disk);
  if (written && record.closed()) remove_live_files(job);
  return written;
}

void RecordFiles::remove(const std::string& job) const {
  remove_live_files(job);
  ::unlink(record_path(job).c_str());
}

void RecordFiles::remove_live_files(const std::string& job) const {
  ::unlink(socket_path(job).c_str());
  ::unlink(result_path(job).c_str());
}

Result<Fd> RecordFiles::dial(const std::string& job) const { return connect_unix(socket_path(job)); }

std::optional<protocol::JobResult> RecordFiles::read_result(const std::string& job) const {
  const Result<std::string> content = read_file(result_path(job), max_file_bytes);
  protocol::JobResult result;
  if (!content || content->empty() || !result.ParseFromString(*content)) return std::nullopt;
  return result;
}

void RecordStore::save(const protocol::Record& record, Done done) {
  if (done) updates_[record.part().job().id()].waiting.push_back(std::move(done));
  update(record.part().job().id(), record);
}

void RecordStore::remove(const std::string& job) { update(job, std::nullopt); }

void RecordStore::update(const std::string& job, std::optional<protocol::Record> record) {
  Update& update = updates_[job];
  update.latest = std::move(record);
  update.outdated = true;
  if (!update.work) write_out(job);
}

void RecordStore::write_out(const std::string& job) {
  Update& update = updates_.at(job);
  update.outdated = false;
  const auto change = [files = files_, job, record = update.latest]() -> Result<void> {
    if (record) return files.write(*record);
    files.remove(job);
    return {};
  };
  update.work = in_background(loop_, change,
                              [this, job, waiting = std::exchange(update.waiting, {})](const Result<void>& outcome) {
                                written(job, outcome);
                                for (const Done& done : waiting) done(outcome);
                              });
}

void RecordStore::written(const std::string& job, const Result<void>& outcome) {
  Update& update = updates_.at(job);
  if (!outcome && !std::exchange(update.failed, true)) {
    log_job(LogLevel::error, job, "its record is not up to date: {}", outcome.error().message());
  }
  if (update.outdated) return write_out(job);
  if (outcome) return void(updates_.erase(job));
  const auto retry = std::make_shared<Timer>(loop_);
  retry->start(retry_delay, [this, job] { write_out(job); });
  update.work = retry;
}

}  // namespace mpid
