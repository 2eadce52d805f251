// What mpid reads from its state_dir: a job's record, and the result that a user's supervisor has left.
#include "mpid/base/hash.hpp"
#include "mpid/containment/remove_tree.hpp"
#include "mpid/daemon/jobs/record_store.hpp"
#include "mpid/daemon/jobs/results.hpp"
#include "mpid/daemon/storage.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace mpid {
namespace {

constexpr const char* job = "n1-1maq2anj2";

struct StateFolder {
  StateFolder() { expect(::mkdtemp(path.data()) != nullptr, "a folder"); }
  StateFolder(const StateFolder&) = delete;
  StateFolder& operator=(const StateFolder&) = delete;
  ~StateFolder() { static_cast<void>(remove_tree(path)); }

  std::string path = "/dev/shm/mpid-fuzz-XXXXXX";
};

}  // namespace

std::vector<std::string> examples() {
  protocol::JobResult result;
  result.set_reason("rank 1 on node n2 exited with status 3");
  result.add_usage()->set_node("n2");
  protocol::Record record;
  record.mutable_part()->mutable_job()->set_id(job);
  *record.mutable_part()->mutable_job()->mutable_result() = result;
  return {record.SerializeAsString(), result.SerializeAsString(),
          "mpid record 2 of a later version, and long enough\n"};
}

void try_input(std::string_view input) {
  static const StateFolder folder;
  static const RecordFiles files{folder.path};
  static const Result<Fd> lock = files.open();
  const auto write = [](const std::string& name, std::string_view content) {
    expect(accepted(replace_file(folder.path + name, content, Durability::cached)), "room for a file");
  };
  for (const std::string& header : {std::string{}, fmt::format("mpid record 1 {:016x}\n", stable_hash(input))}) {
    write(fmt::format("/jobs/{}", job), header + std::string{input});
    const Result<protocol::Record> record = files.read(job);
    if (accepted(record)) expect(record->part().job().id() == job, "a record is that of its job");
  }
  write(fmt::format("/live/{}.result", job), input);
  const protocol::JobResult result = vetted(files.read_result(job).value_or(protocol::JobResult{}), {});
  expect(result.exit_status() < 256 && result.ByteSizeLong() < 40'000, "a result is cut to size");
  for (const std::string_view line : split(result.reason(), "\n")) expect(printable(line) == line, "and is printable");
}

}  // namespace mpid
