#include "mpid/daemon/jobs/accounts.hpp"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"
#include "mpid/event/deadline.hpp"

namespace mpid {
namespace {

constexpr std::size_t max_entry_bytes = std::size_t{64} << 20;  // a group's entry lists all its members

// Calls getpwuid_r or the like with a buffer that is large enough, and returns `read` of what it found. glibc returns 0
// if there is no such entry. Any error, ENOENT too, means that a source could not be asked.
template <class Value, class Key, class Entry, class Read>
Result<std::optional<Value>> look_up(int (*query)(Key, Entry*, char*, std::size_t, Entry**), Key key, Read read) {
  std::string buffer(1024, '\0');
  Entry entry{};
  Entry* found = nullptr;
  int outcome = 0;
  while ((outcome = query(key, &entry, buffer.data(), buffer.size(), &found)) == ERANGE &&
         buffer.size() < max_entry_bytes) {
    buffer.resize(buffer.size() * 4);
  }
  if (found != nullptr) return std::optional<Value>{read(entry)};
  if (outcome == 0) return std::optional<Value>{};
  return make_error("its name service has failed: {}", std::strerror(outcome));
}

Result<protocol::Account> with_name(protocol::Account account) {
  const auto name =
      look_up<std::string>(::getpwuid_r, uid_t{account.uid()}, [](const passwd& user) { return user.pw_name; });
  if (!name) return name.error();
  account.set_name(name->value_or(""));
  return account;
}

Result<void> check_groups(const protocol::Account& account, const std::vector<std::string>& allow_groups) {
  if (std::count(allow_groups.begin(), allow_groups.end(), "*") > 0) return {};
  for (const std::string& name : allow_groups) {
    const auto gid = look_up<gid_t>(::getgrnam_r, name.c_str(), [](const group& found) { return found.gr_gid; });
    if (!gid) return gid.error();
    if (account.gid() == *gid || std::count(account.groups().begin(), account.groups().end(), *gid) > 0) return {};
  }
  if (allow_groups.empty()) return Error{R"(its allow_groups is empty, which admits only root; ["*"] admits everyone)"};
  return make_error("{} is in none of its allow_groups: {}", describe_user(account.uid(), account.name()),
                    printable(join(allow_groups, ", ")));
}

// The groups that a login here would have.
Result<std::vector<gid_t>> groups_of(const protocol::Account& account) {
  const auto primary =
      look_up<gid_t>(::getpwuid_r, uid_t{account.uid()}, [](const passwd& user) { return user.pw_gid; });
  if (!primary) return primary.error();
  const std::optional<gid_t> known = *primary;
  if (!known) return Error{"its name service has lost the user"};
  std::vector<gid_t> groups(64);
  int count = static_cast<int>(groups.size());
  while (::getgrouplist(account.name().c_str(), *known, groups.data(), &count) < 0) {
    if (static_cast<std::size_t>(count) <= groups.size())
      return Error{"its name service cannot list the user's groups"};
    groups.resize(static_cast<std::size_t>(count));
  }
  groups.resize(static_cast<std::size_t>(count));
  return groups;
}

// A user without a name belongs to no group, and keeps the gids that are no group's.
Result<std::vector<gid_t>> nameless_gids_of(const protocol::Account& account) {
  std::vector<gid_t> claimed{account.groups().begin(), account.groups().end()};
  claimed.push_back(account.gid());
  std::vector<gid_t> nameless;
  for (const gid_t gid : claimed) {
    const auto found = look_up<bool>(::getgrgid_r, gid, [](const group& /*entry*/) { return true; });
    if (!found) return found.error();
    if (!found->has_value()) nameless.push_back(gid);
  }
  return nameless;
}

// On another node a gid may be another group's, or the user may not belong to it. Nodes often differ in groups such as
// `sudo`, so those are left out. The primary group is not, since the job's files would then go to the wrong one.
Result<protocol::Account> with_own_groups(protocol::Account account, const std::string& origin) {
  const Result<std::vector<gid_t>> found = account.name().empty() ? nameless_gids_of(account) : groups_of(account);
  if (!found) return found.error();
  const std::set<gid_t> own{found->begin(), found->end()};
  if (!own.contains(account.gid())) {
    return make_error("{} does not belong to gid {} there, which is their primary group on {}",
                      describe_user(account.uid(), account.name()), account.gid(), origin);
  }
  auto& groups = *account.mutable_groups();
  groups.erase(std::remove_if(groups.begin(), groups.end(), [&](gid_t gid) { return !own.contains(gid); }),
               groups.end());
  return account;
}

Result<protocol::Account> admit(const protocol::Account& claimed, const std::string& origin, const std::string& node,
                                bool allow_root, const std::vector<std::string>& allow_groups) {
  const Result<protocol::Account> named = with_name(claimed);
  if (!named) return named.error();
  const protocol::Account& account = *named;
  if (::geteuid() != 0 && account.uid() != ::geteuid()) {
    return make_error("its mpid runs as uid {}, and serves no other user", ::geteuid());
  }
  if (origin != node && account.name() != claimed.name()) {
    const auto quoted = [](const std::string& name) { return name.empty() ? "unknown" : in_quotes(name); };
    return make_error("uid {} is {} there, but {} on {}", account.uid(), quoted(account.name()), quoted(claimed.name()),
                      origin);
  }
  if (account.uid() == 0) {
    if (origin != node && !allow_root) return Error{"it runs no jobs of root from other nodes (allow_root = false)"};
    return account;
  }
  // A daemon that is not root changes no ids.
  Result<protocol::Account> local = origin == node || ::geteuid() != 0 ? account : with_own_groups(account, origin);
  if (!local) return local;
  if (const Result<void> allowed = check_groups(*local, allow_groups); !allowed) return allowed.error();
  return local;
}

template <class Task>
Work ask_name_service(Loop& loop, std::chrono::milliseconds timeout, Task task, OnAccount done) {
  struct Question {
    Timer deadline;
    Work work;
  };
  const std::shared_ptr<Question> question{new Question{Timer{loop}}};
  start_deadline(question->deadline, timeout, [&question = *question, timeout, done] {
    question.work.reset();
    done(make_error("its name service has not answered for {}", format_duration(timeout)));
  });
  question->work = in_background(loop, std::move(task), [&question = *question, done](Result<protocol::Account> found) {
    question.deadline.cancel();
    done(found);
  });
  return question;
}

}  // namespace

Work name_account(Loop& loop, const NodeSettings& settings, const protocol::Account& account, OnAccount done) {
  const auto task = [account]() -> Result<protocol::Account> { return with_name(account); };
  return ask_name_service(loop, settings.node_timeout, task, std::move(done));
}

Work admit_account(Loop& loop, const NodeSettings& settings, const protocol::Account& account,
                   const std::string& origin, OnAccount done) {
  const auto task = [account, origin, node = settings.name, allow_root = settings.allow_root,
                     groups = settings.allow_groups] { return admit(account, origin, node, allow_root, groups); };
  return ask_name_service(loop, settings.node_timeout, task, std::move(done));
}

bool is_admin(const protocol::Account& account) { return account.uid() == 0 || account.uid() == ::geteuid(); }

Result<void> check_owner(const protocol::Account& account, const protocol::JobInfo& job) {
  const bool same_name = job.user().empty() || account.name() == job.user();
  if (is_admin(account) || (account.uid() == job.uid() && same_name)) return {};
  return make_error("job {} belongs to {}; only its owner or root may do that", job.id(),
                    describe_user(job.uid(), job.user()));
}

Identity identity_of(const protocol::Account& account) {
  return {account.uid(), account.gid(), {account.groups().begin(), account.groups().end()}};
}

bool uses_pam() {
  return ::geteuid() == 0 && (::access("/etc/pam.d/mpid", F_OK) == 0 || ::access("/usr/lib/pam.d/mpid", F_OK) == 0);
}

std::string describe_user(std::uint32_t uid, const std::string& name) {
  return name.empty() ? fmt::format("uid {}", uid) : printable(name);
}

}  // namespace mpid
