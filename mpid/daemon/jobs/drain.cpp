#include "mpid/daemon/jobs/drain.hpp"

#include <unistd.h>

#include "mpid/base/file.hpp"
#include "mpid/base/text.hpp"
#include "mpid/daemon/storage.hpp"

namespace mpid {

Drain::Drain(Loop& loop, const std::string& state_dir) : loop_(loop), path_(state_dir + "/drained") {
  if (::access(path_.c_str(), F_OK) < 0) return;
  const Result<std::string> text = read_file(path_, 4 * max_reason_bytes);
  reason_ = text && !text->empty() ? printable(*text) : fmt::format("{} is damaged", path_);
}

void Drain::set(const std::string& reason, std::function<void(const Result<void>&)> done) {
  if (saving_) return done(Error{"another drain or resume is under way"});
  const auto save = [path = path_, reason]() -> Result<void> {
    if (!reason.empty()) return replace_file(path, reason, Durability::on_disk);
    if (::unlink(path.c_str()) < 0 && errno != ENOENT) return errno_error("remove {}", path);
    return {};
  };
  saving_ = in_background(loop_, save, [this, reason, done = std::move(done)](const Result<void>& saved) {
    saving_.reset();
    if (saved) reason_ = reason;
    done(saved);
  });
}

}  // namespace mpid
