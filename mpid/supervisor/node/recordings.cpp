#include "mpid/supervisor/node/recordings.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>

#include "mpid/base/recording.hpp"
#include "mpid/base/wire_codec.hpp"
#include "mpid/supervisor/common/messages.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_programs = 65536;
constexpr std::chrono::seconds time_for_call_sites{4};  // a job that was cancelled has little longer

template <class Row>
std::string bytes_of(std::span<const Row> rows) {
  return {reinterpret_cast<const char*>(rows.data()), rows.size_bytes()};
}

// For a site that mpid-stacks has had no time for.
std::string name_by_address(const wire::CodeAddress& code) {
  if (code.file.empty()) return code.name;
  return fmt::format("{}+{:#x}", code.file.substr(code.file.rfind('/') + 1), code.address);
}

}  // namespace

void Recordings::start_clock() {
  if (!job_.plan.watch().profile().empty() || !job_.plan.watch().trace().empty()) clock_.ask();
}

Result<Recordings::Place> Recordings::add(RankKey key, std::uint64_t world_id) {
  if (programs_.size() == max_programs) return make_error("a node records at most {} MPI programs", max_programs);
  if (!file_) file_.reset(::memfd_create("mpid-recordings", MFD_CLOEXEC));
  Place place{Fd{::fcntl(file_.get(), F_DUPFD_CLOEXEC, 0)}, programs_.size() * recording::area_bytes};
  if (!place.file || ::ftruncate(file_.get(), static_cast<off_t>(place.offset + recording::area_bytes)) < 0)
    return errno_error("make room for recordings");
  running_[key] = programs_.size();
  protocol::RankRecording& message = programs_.emplace_back().message;
  message.set_world(key.world);
  message.set_rank(key.rank);
  message.set_world_id(world_id);
  message.set_node(job_.assignment.node());
  return place;
}

void Recordings::note_exit(RankKey key) {
  if (const auto program = running_.extract(key))
    programs_[program.mapped()].message.set_exited_ns(monotonic_clock_ns());
}

void Recordings::send_all(Callback done) {
  while (!running_.empty()) note_exit(running_.begin()->first);
  protocol::Lookup lookup;
  std::map<std::string, int> known;
  for (std::size_t index = 0; index < programs_.size(); ++index) read(index, lookup, known);
  file_.reset();
  if (lookup.callers().empty()) return done();
  lookup_.emplace(job_.loop, std::move(lookup), time_for_call_sites,
                  [this, done = std::move(done)](const Result<protocol::Found>& found) {
                    send_named(found ? *found : protocol::Found{});
                    done();
                  });
}

// The ranks of a program share their call sites, so each is looked up once.
void Recordings::read(std::size_t index, protocol::Lookup& lookup, std::map<std::string, int>& known) {
  void* area = ::mmap(nullptr, recording::area_bytes, PROT_READ, MAP_SHARED, file_.get(),
                      static_cast<off_t>(index * recording::area_bytes));
  if (area == MAP_FAILED) return;
  const auto& recorded = *static_cast<const recording::Recording*>(area);
  const protocol::WatchOptions& watch = job_.plan.watch();
  const bool has_news = !watch.profile().empty() || !watch.trace().empty() ||
                        std::ranges::any_of(recorded.sites.used(), &recording::Site::unfreed_handles);
  if (auto& [message, lookups] = programs_[index]; has_news && recorded.summary.version == recording::version) {
    clock_.describe(message);
    message.set_summary(bytes_of(std::span{&recorded.summary, 1}));
    message.set_sites(bytes_of(recorded.sites.used()));
    message.set_waits(bytes_of(recorded.waits.used()));
    message.set_traffic(bytes_of(recorded.traffic.used()));
    message.set_arrivals(bytes_of(recorded.arrivals.used()));
    message.set_events(bytes_of(recorded.events.used()));
    for (const recording::Site& site : recorded.sites.used()) {
      const wire::CodeAddress code{std::string{recorded.text_at(site.file)}, site.address,
                                   std::string{recorded.text_at(site.name)}};
      const auto [entry, is_new] = known.try_emplace(wire::encode_fields(code), lookup.callers_size());
      if (is_new) add_callers(lookup, {&code, 1});
      lookups.push_back(entry->second);
      protocol::RankRecording::Site& names = *message.add_site_names();
      names.set_function(std::string{recorded.text_at(site.function)});
      names.set_place(name_by_address(code));
    }
  }
  ::munmap(area, recording::area_bytes);
}

// Without a line, only the address tells a function's sites apart.
void Recordings::send_named(const protocol::Found& found) {
  for (auto& [recorded, lookups] : std::exchange(programs_, {})) {
    if (lookups.empty()) continue;
    for (int site = 0; site < recorded.site_names_size() && lookups[site] < found.call_sites_size(); ++site) {
      std::string& place = *recorded.mutable_site_names(site)->mutable_place();
      const std::string& text = found.call_sites(lookups[site]);
      const std::string without_line = fmt::format("({})", place.substr(0, place.rfind('+')));
      if (text.ends_with(without_line)) {
        place = fmt::format("{}({})", text.substr(0, text.size() - without_line.size()), place);
      } else if (text.find(':') != std::string::npos) {
        place = text;
      }
    }
    protocol::ToLead message;
    *message.mutable_recording() = std::move(recorded);
    job_.send(std::move(message));
  }
}

}  // namespace mpid
