#include "mpictl/options.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cstdlib>

#include "mpid/base/text.hpp"
#include "mpid/protocol/protocol.hpp"

namespace mpid {
namespace {

class HelpFormatter : public CLI::Formatter {
 public:
  explicit HelpFormatter(std::string usage) : usage_(std::move(usage)) { column_width(28); }

  std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
    return "\nUsage: " + usage_ + "\n";
  }
  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_items_expected_max() > 0 && !option->get_positional() ? " " + option->get_type_name() : "";
  }

 private:
  std::string usage_;
};

bool is_option(const std::string& word) { return word.size() > 1 && word[0] == '-' && word != "--"; }

}  // namespace

struct Options::Impl {
  Error unknown_option(const std::string& name) {
    std::vector<std::string> names;
    for (const CLI::Option* option : app.get_options()) {
      for (const std::string& known : option->get_lnames()) names.push_back("--" + known);
    }
    const std::vector<std::string_view> candidates(names.begin(), names.end());
    return make_error("unknown option {}{}", in_quotes(name), suggestion(name, candidates));
  }

  // Appends the option at the start of `words` to `normal`, with its value as a word of its own.
  Result<Arguments> take_option(Arguments words, std::vector<std::string>& normal) {
    const std::string& word = words[0];
    const bool is_long = word.starts_with("--");
    const std::string name = word.substr(0, is_long ? word.find('=') : 2);
    const CLI::Option* option = app.get_option_no_throw(name);
    if (option == nullptr) return unknown_option(is_long ? name : word);
    const bool takes_value = option->get_items_expected_max() > 0;
    const bool has_value = name.size() < word.size();
    if (has_value && !takes_value) return is_long ? make_error("{} takes no value", name) : unknown_option(word);
    normal.push_back(name);
    if (has_value) normal.push_back(word.substr(name.size() + (is_long ? 1 : 0)));
    if (has_value || !takes_value) return words.subspan(1);
    if (words.size() < 2) return make_error("{} needs a value: {}", name, option->get_type_name());
    normal.push_back(words[1]);
    return words.subspan(2);
  }

  Result<void> parse(std::vector<std::string> words) {
    std::reverse(words.begin(), words.end());
    try {
      app.parse(words);
    } catch (const CLI::CallForHelp&) {
      std::exit(print_output(app.help()) ? 0 : protocol::exit_status::refused);  // NOLINT(concurrency-mt-unsafe)
    } catch (const CLI::ParseError& error) {
      return make_error("{}; usage: {}", printable(error.what()), usage);
    }
    return {};
  }

  CLI::App app;
  std::string usage;
};

Options::Options(const std::string& usage, const std::string& description, const std::string& epilogue)
    : impl_(std::make_unique<Impl>()) {
  impl_->usage = usage;
  impl_->app.description(description);
  impl_->app.footer(epilogue);
  impl_->app.formatter(std::make_shared<HelpFormatter>(usage));
}

Options::~Options() = default;

void Options::flag(const std::string& names, bool& target, const std::string& help) {
  impl_->app.add_flag_callback(names, [&target] { target = true; }, help);
}

void Options::value(const std::string& names, const std::string& placeholder, std::optional<std::string>& target,
                    const std::string& help) {
  const CLI::callback_t store = [&target](const CLI::results_t& results) {
    target = results.back();
    return true;
  };
  impl_->app.add_option(names, store, help)->type_name(placeholder)->take_all();
}

void Options::values(const std::string& names, const std::string& placeholder, std::vector<std::string>& target,
                     const std::string& help) {
  const CLI::callback_t store = [&target](const CLI::results_t& results) {
    target.insert(target.end(), results.begin(), results.end());
    return true;
  };
  impl_->app.add_option(names, store, help)->type_name(placeholder)->take_all();
}

void Options::positional(const std::string& name, std::string& target, const std::string& help) {
  const CLI::callback_t store = [&target](const CLI::results_t& results) {
    target = results.back();
    return true;
  };
  impl_->app.add_option(name, store, help)->required();
}

void Options::positionals(const std::string& name, std::vector<std::string>& target, const std::string& help) {
  const CLI::callback_t store = [&target](const CLI::results_t& results) {
    target = results;
    return true;
  };
  impl_->app.add_option(name, store, help)
      ->expected(0, CLI::detail::expected_max_vector_size)
      ->allow_extra_args()
      ->take_all();
}

Result<void> Options::parse(Arguments arguments) {
  std::vector<std::string> words;
  while (!arguments.empty() && arguments[0] != "--") {
    if (!is_option(arguments[0])) {
      words.push_back(arguments[0]);
      arguments = arguments.subspan(1);
      continue;
    }
    const Result<Arguments> rest = impl_->take_option(arguments, words);
    if (!rest) return rest.error();
    arguments = *rest;
  }
  words.insert(words.end(), arguments.begin(), arguments.end());
  return impl_->parse(std::move(words));
}

Result<Arguments> Options::parse_leading(Arguments arguments) {
  std::vector<std::string> words;
  while (!arguments.empty() && is_option(arguments[0])) {
    const Result<Arguments> rest = impl_->take_option(arguments, words);
    if (!rest) return rest.error();
    arguments = *rest;
  }
  if (const Result<void> parsed = impl_->parse(std::move(words)); !parsed) return parsed.error();
  return arguments;
}

}  // namespace mpid
