// The daemon's own files. All of this may block.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "mpid/base/fd.hpp"
#include "mpid/base/result.hpp"

namespace mpid {

enum class Durability : bool { cached, on_disk };

// Readers find the old content or the new, never a part. The file has mode 600.
Result<void> replace_file(const std::string& path, std::string_view content, Durability durability);

// Whether `name` is what an interrupted replace_file() leaves behind.
bool is_unfinished_file(std::string_view name);

// Makes the folder with `mode`, and its parents for all to enter, unless they exist.
Result<void> make_folders(const std::string& path, mode_t mode);

// Makes the folder if need be, and checks that no other user can write to it.
Result<void> prepare_own_folder(const std::string& path, mode_t mode);

// Keeps other daemons out of a folder for as long as the result is open. No user may be able to open that folder.
Result<Fd> lock_folder(const std::string& path);

}  // namespace mpid
