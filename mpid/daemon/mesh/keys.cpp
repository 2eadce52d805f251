#include "mpid/daemon/mesh/keys.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <charconv>
#include <optional>

#include "mpid/base/text.hpp"
#include "mpid/config/text_file.hpp"
#include "mpid/event/tls.hpp"

namespace mpid {
namespace {

Result<void> check_secrecy(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) < 0) {
    return make_error("{}; 'mpictl keygen' makes one", errno_error("key_file {}", path).message());
  }
  if (status.st_uid != 0 && status.st_uid != ::geteuid()) {
    return make_error("key_file {} belongs to uid {}, and mpid runs as uid {}", path, status.st_uid, ::geteuid());
  }
  if ((status.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    return make_error("key_file {0} has mode {1:o}, so others can read or change it; run: chmod 600 {0}", path,
                      status.st_mode & ACCESSPERMS);
  }
  return {};
}

std::optional<std::string> decode(std::string_view digits) {
  if (digits.size() != 2 * tls_key_bytes) return std::nullopt;
  std::string key;
  for (const char* pair = digits.data(); key.size() < tls_key_bytes; pair += 2) {
    unsigned char byte = 0;
    if (std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2) return std::nullopt;
    key.push_back(static_cast<char>(byte));
  }
  return key;
}

}  // namespace

Result<std::vector<std::string>> read_cluster_keys(const std::string& path) {
  if (Result<void> secret = check_secrecy(path); !secret) return secret.error();
  const Result<std::string> text = read_text_file(path);
  if (!text) return text.error().context("key_file");

  std::vector<std::string> keys;
  std::size_t line_number = 0;
  for (const std::string_view line : split_lines(*text)) {
    ++line_number;
    const std::string_view digits = trimmed(line.substr(0, line.find('#')));
    if (digits.empty()) continue;
    const std::optional<std::string> key = decode(digits);
    // The line is not quoted: it may be all but one digit of a secret.
    if (!key) {
      return make_error("{}:{}: a key is {} hexadecimal digits; 'mpictl keygen' makes one", path, line_number,
                        2 * tls_key_bytes);
    }
    keys.push_back(*key);
  }
  if (keys.empty() || keys.size() > max_cluster_keys) {
    return make_error("key_file {} holds {} keys; it needs 1 to {}", path, keys.size(), max_cluster_keys);
  }
  return keys;
}

}  // namespace mpid
