#include "mpid/launch/job_id.hpp"

#include <sys/random.h>
#include <unistd.h>

#include <algorithm>

#include "mpid/base/hash.hpp"
#include "mpid/base/wall_clock.hpp"

namespace mpid {
namespace {

constexpr std::string_view digits = "0123456789abcdefghjkmnpqrstvwxyz";  // none that is easily misread
constexpr std::size_t time_digits = 9;
constexpr std::size_t hash_digits = 7;
constexpr std::size_t max_tag_length = 16;

std::string in_digits(std::uint64_t value, std::size_t count) {
  std::string text(count, '0');
  for (; count > 0; value /= digits.size()) text[--count] = digits[value % digits.size()];
  return text;
}

bool is_tag(std::string_view text) {
  return !text.empty() && text.size() <= max_tag_length && text.front() != '-' &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

std::string short_hash(std::string_view text) {
  const std::uint64_t hash = stable_hash(text);
  return in_digits(hash ^ (hash >> 32), hash_digits);
}

// The node's name where an id can hold it, else its hash.
std::string tag_of(std::string_view node) { return is_tag(node) ? std::string{node} : short_hash(node); }

}  // namespace

JobIds::JobIds(std::string_view node) : tag_(tag_of(node)) {}

std::string JobIds::next() {
  last_ = std::max(last_ + 1, wall_clock_ms());
  return tag_ + '-' + in_digits(last_, time_digits);
}

void JobIds::skip_past(std::string_view earlier_id) {
  if (!is_job_id(earlier_id)) return;
  std::uint64_t time = 0;
  for (const char digit : earlier_id.substr(earlier_id.size() - time_digits)) {
    time = time * digits.size() + digits.find(digit);
  }
  last_ = std::max(last_, time);
}

std::string daemonless_job_id() {
  std::uint64_t random = 0;
  if (::getrandom(&random, sizeof random, GRND_NONBLOCK) < 0) random = static_cast<std::uint64_t>(::getpid());
  return in_digits(random, hash_digits) + '-' + in_digits(wall_clock_ms(), time_digits);
}

bool is_job_id(std::string_view text) {
  const std::size_t dash = text.rfind('-');
  return dash != std::string_view::npos && is_tag(text.substr(0, dash)) && text.size() == dash + 1 + time_digits &&
         text.find_first_not_of(digits, dash + 1) == std::string_view::npos;
}

std::string sealed(const std::string& id, const std::string& maker) { return id + '.' + short_hash(id + ' ' + maker); }

bool was_taken_by(std::string_view id, std::string_view node) { return id.substr(0, id.rfind('-')) == tag_of(node); }

}  // namespace mpid
