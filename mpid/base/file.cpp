#include "mpid/base/file.hpp"

#include <dirent.h>
#include <unistd.h>

#include <array>

#include "mpid/base/fd.hpp"
#include "mpid/base/quantity.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

Error failure(const std::string& path) {
  const int error_number = errno;
  return Error{std::strerror(error_number), error_number}.context("{}", printable(path));
}

}  // namespace

Result<std::string> read_file(const std::string& path, std::size_t max_bytes, int folder) {
  const Fd file{::openat(folder, path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY)};
  if (!file) return failure(path);
  std::string text;
  std::array<char, 16384> buffer;
  while (true) {
    const ssize_t count = ::read(file.get(), buffer.data(), buffer.size());
    if (count == 0) return text;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return failure(path);
    text.append(buffer.data(), static_cast<std::size_t>(count));
    if (text.size() > max_bytes) {
      return Error{fmt::format("{}: longer than the limit of {}", printable(path), format_size(max_bytes)), EFBIG};
    }
  }
}

Result<void> write_kernel_file(const std::string& path, std::string_view text, int folder) {
  const Fd file{::openat(folder, path.c_str(), O_WRONLY | O_CLOEXEC)};
  if (!file || TEMP_FAILURE_RETRY(::write(file.get(), text.data(), text.size())) < 0) return failure(path);
  return {};
}

Result<std::vector<std::string>> list_folder(const std::string& path, int folder) {
  const Fd opened{::openat(folder, path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (!opened) return failure(path);
  std::vector<std::string> names;
  alignas(dirent64) std::array<char, 16384> buffer;
  while (true) {
    const ssize_t count = ::getdents64(opened.get(), buffer.data(), buffer.size());
    if (count == 0) return names;
    if (count < 0) return failure(path);
    for (const char* next = buffer.data(); next < buffer.data() + count;) {
      const auto* entry = reinterpret_cast<const dirent64*>(next);
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") names.emplace_back(name);
      next += entry->d_reclen;
    }
  }
}

}  // namespace mpid
