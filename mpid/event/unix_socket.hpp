// Unix stream sockets in the file system, at paths of any length. All close on exec.
#pragma once

#include <chrono>
#include <string>

#include "mpid/base/fd.hpp"
#include "mpid/base/result.hpp"

namespace mpid {

// Non-blocking. Nothing may exist at `path`.
Result<Fd> listen_unix(const std::string& path);

// With a `timeout` the socket blocks, in this call and later ones, for at most that long. Without, it never does.
Result<Fd> connect_unix(const std::string& path, std::chrono::seconds timeout = {});

}  // namespace mpid
