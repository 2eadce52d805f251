#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace mpid {

// How a job passes through PAM.
struct Login {
  std::string user;
  bool with_session = false;  // else only the account is checked
  std::chrono::seconds timeout{};
};

// Who a job runs as.
struct Identity {
  uid_t user = 0;
  gid_t group = 0;
  std::vector<gid_t> groups;
  std::optional<Login> login;
};

}  // namespace mpid
