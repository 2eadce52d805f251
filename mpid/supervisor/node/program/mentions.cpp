#include "mpid/supervisor/node/program/mentions.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <set>

#include "mpid/base/text.hpp"
#include "mpid/supervisor/node/elf/loaded_files.hpp"
#include "mpid/supervisor/node/program/gpu_signs.hpp"

namespace mpid {
namespace {

constexpr std::string_view separators = " \t\r\"'`;,|&()<>=";

struct Script {
  std::string folder;
  std::string text;
  bool runs_programs = true;  // like a shell script, in which any word may name a program
};

bool has_imports(std::string_view path) { return path.ends_with(".py") || path.ends_with(".jl"); }
bool is_r(std::string_view path) { return path.ends_with("/R") || path.ends_with("/Rscript"); }
bool is_named_as_script(std::string_view path) {
  return has_imports(path) || path.ends_with(".sh") || path.ends_with(".bash");
}

class Reader {
 public:
  Reader(int directory, const Environment& environment) : directory_(directory), environment_(environment) {}

  void add_argument(std::string_view text) {
    if (unread_.size() < max_mentioned_names) unread_.push_back({".", std::string{text.substr(0, max_script_bytes)}});
  }

  // Returns whether there is such a file.
  bool add_script(const std::string& path) {
    const Fd file = open_regular_file(path, directory_);
    if (!file) return false;
    std::string text(max_script_bytes, '\0');
    text.resize(std::max<ssize_t>(::read(file.get(), text.data(), text.size()), 0));
    const bool is_python = text.starts_with("#!") && text.find("python") < text.find('\n');
    found_.runs_r |= text.starts_with("#!") && text.find("Rscript") < text.find('\n');
    const std::size_t slash = path.rfind('/');
    unread_.push_back(
        {slash == std::string::npos ? "." : path.substr(0, slash), std::move(text), !is_python && !has_imports(path)});
    return true;
  }

  Mentions read_all() {
    for (; !unread_.empty() && found_.gpu_module.empty(); unread_.pop_front()) {
      for (const std::string_view line : split(unread_.front().text, "\n")) read_line(line, unread_.front());
    }
    return std::move(found_);
  }

 private:
  void read_line(std::string_view line, const Script& script) {
    if (trimmed(line).starts_with('#')) return;
    const std::vector<std::string_view> words = split(line, separators);
    const bool imports = std::count(words.begin(), words.end(), "import") > 0 || line.starts_with("using ");
    for (const std::string_view word : words) {
      if (imports) follow_module(word, script);
      if (script.runs_programs) follow_word(word, script);
    }
  }

  void follow_module(std::string_view name, const Script& script) {
    if (found_.gpu_module.empty() && is_gpu_module(name, script.text)) found_.gpu_module = name;
    if (name == "import" || name == "from" || name == "as") return;
    std::string path{name};
    std::replace(path.begin(), path.end(), '.', '/');
    path = script.folder + '/' + path;
    if (is_new(path + ".py") && !add_script(path + ".py")) add_script(path + "/__init__.py");
  }

  // Of "$BIN/solver", or of "./solver" after a cd, only the last part is known. It is tried in every folder so far.
  void follow_word(std::string_view word, const Script& script) {
    if (word.starts_with('-')) return;
    const std::string path = expanded(word);
    if (path.find('$') == std::string::npos && (follow_file(path) || path.find('/') == std::string::npos)) return;
    const std::string name = path.substr(path.rfind('/') + 1);
    if (name.empty() || name.find('$') != std::string::npos || follow_file(script.folder + '/' + name)) return;
    for (std::size_t index = 0; index < folders_.size(); ++index) follow_file(folders_[index] + '/' + name);
    follow_file(name);
  }

  // Expands a variable at the start of `word`, if the job's environment has it.
  std::string expanded(std::string_view word) const {
    const std::string_view head = word.substr(0, word.find('/'));
    const std::vector<std::string_view> names = split(head == "~" ? "HOME" : head, "${}");
    const bool is_variable = (head == "~" || head.starts_with('$')) && names.size() == 1;
    const std::optional<std::string_view> value = is_variable ? environment_.get(names[0]) : std::nullopt;
    return std::string{value.value_or(head)}.append(word.substr(head.size()));
  }

  // Returns whether there is such a program or script.
  bool follow_file(const std::string& name) {
    if (!is_new(name)) return false;
    if (is_named_as_script(name) && add_script(name)) return true;
    if (struct stat status{}; ::fstatat(directory_, name.c_str(), &status, 0) == 0 && S_ISDIR(status.st_mode)) {
      if (folders_.size() < max_mentioned_folders) folders_.push_back(name);
    }
    const std::string_view search_path = environment_.get("PATH").value_or("/usr/local/bin:/usr/bin:/bin");
    const Result<Executable> executable = find_executable(name, search_path, directory_);
    if (!executable) return false;
    found_.runs_r |= is_r(executable->path);
    if (!executable->needs_shell) {
      found_.programs.push_back(executable->path);
    } else if (!is_system_file(executable->path)) {
      add_script(executable->path);
    }
    return true;
  }

  // A name without a slash costs a search of PATH.
  bool is_new(const std::string& name) {
    const bool is_path = name.find('/') != std::string::npos;
    std::set<std::string>& tried = is_path ? tried_paths_ : tried_names_;
    return tried.size() < (is_path ? max_mentioned_paths : max_mentioned_names) && tried.insert(name).second;
  }

  int directory_;
  const Environment& environment_;
  std::vector<std::string> folders_;
  std::deque<Script> unread_;
  std::set<std::string> tried_paths_;
  std::set<std::string> tried_names_;
  Mentions found_;
};

}  // namespace

Mentions find_mentions(const Executable& executable, std::span<const std::string> arguments, int directory,
                       const Environment& environment) {
  Reader reader{directory, environment};
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const bool is_module = index > 0 && arguments[index - 1] == "-m";
    reader.add_argument(is_module ? "import " + arguments[index] : arguments[index]);
  }
  if (executable.needs_shell) reader.add_script(executable.path);
  Mentions mentions = reader.read_all();
  mentions.runs_r |= is_r(executable.path);
  return mentions;
}

}  // namespace mpid
