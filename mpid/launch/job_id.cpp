#include "mpid/launch/job_id.hpp"

#include <sys/random.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>

#include "mpid/base/hash.hpp"
#include "mpid/base/wall_clock.hpp"
#include "mpid/protocol/array.hpp"

namespace mpid {
namespace {

constexpr std::string_view digits = "0123456789abcdefghjkmnpqrstvwxyz";  // none that is easily misread
constexpr std::size_t time_digits = 9;
constexpr std::size_t hash_digits = 7;
constexpr std::size_t slurm_hash_digits = 4;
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
  if (is_job_id(earlier_id)) last_ = std::max(last_, time_ms_in(earlier_id));
}

std::string daemonless_job_id(std::optional<std::uint32_t> slurm_job) {
  std::uint64_t random = 0;
  if (::getrandom(&random, sizeof random, GRND_NONBLOCK) < 0) random = static_cast<std::uint64_t>(::getpid());
  const std::string tag = slurm_job ? 's' + std::to_string(*slurm_job) + '-' + in_digits(random, slurm_hash_digits)
                                    : in_digits(random, hash_digits);
  return tag + '-' + in_digits(wall_clock_ms(), time_digits);
}

std::optional<std::uint32_t> slurm_job_in(std::string_view id) {
  if (!is_job_id(id) || !id.starts_with('s')) return std::nullopt;
  std::uint32_t number = 0;
  const auto [rest, error] = std::from_chars(id.data() + 1, id.data() + id.size(), number);
  const bool has_form = error == std::errc{} && *rest == '-' && id.end() - rest == 2 + slurm_hash_digits + time_digits;
  return has_form ? std::optional{number} : std::nullopt;
}

std::uint64_t time_ms_in(std::string_view id) {
  id = array_in(id);
  std::uint64_t time = 0;
  for (const char digit : id.substr(id.size() - time_digits)) time = time * digits.size() + digits.find(digit);
  return time;
}

bool is_job_id(std::string_view text) {
  text = array_in(text);
  const std::size_t dash = text.rfind('-');
  return dash != std::string_view::npos && is_tag(text.substr(0, dash)) && text.size() == dash + 1 + time_digits &&
         text.find_first_not_of(digits, dash + 1) == std::string_view::npos;
}

std::string sealed(const std::string& id, const std::string& maker) { return id + '.' + short_hash(id + ' ' + maker); }

bool was_taken_by(std::string_view id, std::string_view node) { return id.substr(0, id.rfind('-')) == tag_of(node); }

}  // namespace mpid
