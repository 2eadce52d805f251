// Who may do what on this node.
#pragma once

#include <functional>
#include <string>

#include "mpid/base/result.hpp"
#include "mpid/base/settings.hpp"
#include "mpid/daemon/work.hpp"
#include "mpid/launch/identity.hpp"
#include "mpid/protocol/mesh.pb.h"

namespace mpid {

// Both ask the name service, on another thread and for at most node_timeout.
using OnAccount = std::function<void(const Result<protocol::Account>&)>;

// Adds the user's name.
[[nodiscard]] Work name_account(Loop& loop, const NodeSettings& settings, const protocol::Account& account,
                                OnAccount done);

// Checks that the user may run here a job that the node `origin` took. Adds the name, and leaves out the groups
// that the user has only there.
[[nodiscard]] Work admit_account(Loop& loop, const NodeSettings& settings, const protocol::Account& account,
                                 const std::string& origin, OnAccount done);

// Root, or the user that an unprivileged daemon runs as.
bool is_admin(const protocol::Account& account);

Result<void> check_owner(const protocol::Account& account, const protocol::JobInfo& job);

Identity identity_of(const protocol::Account& account);

// Without a file for the service, PAM would use that of `other`, which may deny all or open a login session.
bool uses_pam();

// The user's name, or else "uid N".
std::string describe_user(std::uint32_t uid, const std::string& name);

}  // namespace mpid
