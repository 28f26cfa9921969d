#include "cli/parser.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>

#include "base/containers.h"
#include "base/text.h"
#include "cli/output.h"

namespace stage::cli {
namespace {

constexpr std::array kGroupTitles{"Work in a view", "Review", "Apply", "Go back, or branch", "Observe", "Manage"};

using Words = std::vector<std::string>;

// As in git, a bare --color means always, so the next word is its value only if it is one of the choices.
bool is_bare_color(Words::const_iterator word, const Words& words) {
  const std::string next = word + 1 == words.end() ? "" : word[1];
  return *word == "--color" && next != "auto" && next != "always" && next != "never";
}

bool is_option(const std::string& word) {
  return word.size() > 1 && word[0] == '-';
}

class Cli11Arguments : public Arguments {
 public:
  explicit Cli11Arguments(CLI::App& app) : app_(app) { app_.allow_extras(); }

  void flag(const std::string& names, bool& value, const std::string& help) override {
    app_.add_flag(names, value, help);
  }
  void option(const std::string& names, const std::string& placeholder, std::optional<std::string>& value,
              const std::string& help) override {
    add(
        names, [&value](const auto& words) { value = words.back(); }, help)
        ->type_name(placeholder)
        ->take_last();
  }
  void option(const std::string& names, const std::string& placeholder, std::vector<std::string>& values,
              const std::string& help) override {
    add(
        names, [&values](const auto& words) { values = words; }, help)
        ->type_name(placeholder)
        ->take_all();
  }
  void choice(const std::string& names, const std::vector<std::string>& choices, std::string& value,
              const std::string& help) override {
    const std::string listed = CLI::detail::join(choices, "|");
    const auto store = [&value, names, choices, listed](const auto& words) {
      value = words.back();
      if (std::find(choices.begin(), choices.end(), value) != choices.end()) return;
      throw CLI::ValidationError(fmt::format("{} takes {}, not '{}'", names, listed, value));
    };
    add(names, store, help)->type_name(listed)->take_last();
  }
  void required(const std::string& placeholder, std::string& value, const std::string& help) override {
    add(
        placeholder, [&value](const auto& words) { value = words.back(); }, help)
        ->required();
  }
  void optional(const std::string& placeholder, std::optional<std::string>& value, const std::string& help) override {
    add(
        placeholder, [&value](const auto& words) { value = words.back(); }, help);
  }
  // CLI11 would split a word such as "[a,b]" into two values of a list. So the remaining words are not declared to it,
  // and parse() takes them from what it leaves over.
  void rest(const std::string& placeholder, std::vector<std::string>& values, const std::string& help) override {
    rest_ = &values;
    rest_placeholder_ = placeholder;
    app_.footer(fmt::format("Arguments:\n  {:<28}{}", placeholder + "...", help));
  }

  void parse(Words words) {
    const Words literal = rest_ == nullptr ? Words() : take_literal_words(words);
    for (auto word = words.begin(); word != words.end() && *word != "--"; ++word) {
      if (is_bare_color(word, words)) *word = "--color=always";
    }
    std::reverse(words.begin(), words.end());
    app_.parse(words);
    for (const auto& word : app_.remaining()) {
      if (word == "--") continue;
      if (is_option(word)) throw CLI::ValidationError(fmt::format("unknown option {}", word));
      if (rest_ == nullptr) throw CLI::ValidationError(fmt::format("unexpected argument '{}'", word));
      rest_->push_back(word);
    }
    if (rest_ != nullptr) rest_->insert(rest_->end(), literal.begin(), literal.end());
  }

  std::string help() const {
    std::string text = app_.help();
    if (rest_ != nullptr) text.insert(text.find('\n', text.find("Usage:")), " [--] [" + rest_placeholder_ + "...]");
    return text;
  }

 private:
  // Takes the words that are no options, whatever they look like: those after "--", and all of a CMD, so that the
  // flags in `stage run git -C lib status` are git's.
  Words take_literal_words(Words& words) const {
    auto end = words.begin();
    for (; end != words.end() && *end != "--"; ++end) {
      if (rest_placeholder_ == "CMD" && !is_option(*end)) break;
      if (takes_next_word(*end) && !is_bare_color(end, words) && end + 1 != words.end() && end[1] != "--") ++end;
    }
    Words literal(end != words.end() && *end == "--" ? end + 1 : end, words.end());
    words.erase(end, words.end());
    return literal;
  }

  bool takes_next_word(const std::string& word) const {
    if (!is_option(word)) return false;
    if (word.starts_with("--")) return takes_value(word);
    // In a bundle of short options, the first that takes a value takes the rest of the word, if there is any.
    const auto valued = std::find_if(word.begin() + 1, word.end(), [&](char name) { return takes_value({'-', name}); });
    return valued == word.end() - 1;
  }

  bool takes_value(const std::string& name) const {
    const CLI::Option* option = app_.get_option_no_throw(name);
    return option != nullptr && option->get_items_expected_min() > 0;
  }

  CLI::Option* add(const std::string& names, std::function<void(const CLI::results_t&)> store,
                   const std::string& help) {
    const auto callback = [store = std::move(store)](const CLI::results_t& words) {
      store(words);
      return true;
    };
    return app_.add_option(names, CLI::callback_t(callback), help);
  }

  CLI::App& app_;
  std::vector<std::string>* rest_ = nullptr;
  std::string rest_placeholder_;
};

std::string overview(std::string_view prefix) {
  std::vector<VerbEntry> verbs = all_verbs();
  std::erase_if(verbs, [&](const VerbEntry& verb) { return !std::string_view(verb.name).starts_with(prefix); });
  std::stable_sort(verbs.begin(), verbs.end(), [](const auto& a, const auto& b) { return a.group < b.group; });
  std::string text =
      "Let a program work in a directory while nothing in it changes; then review, and apply or discard.\n"
      "Usage: stage [-C DIR] [-s NAME | --new] [--color WHEN] VERB [OPTIONS]\n";
  std::optional<Group> group;
  for (const VerbEntry& verb : verbs) {
    if (group != verb.group) text += fmt::format("\n{}:\n", kGroupTitles.at(static_cast<size_t>(verb.group)));
    group = verb.group;
    text += fmt::format("  {:<16}{}\n", verb.name, verb.summary);
  }
  return text +
         "\n`stage VERB --help` lists a verb's options, `stage --version` prints the version, and `man stage` "
         "has the rest.\n";
}

// Takes the first word that is neither an option nor the value of a global one.
std::optional<std::string> take_word(std::vector<std::string>& words) {
  for (auto word = words.begin(); word != words.end() && *word != "--"; ++word) {
    if (!word->starts_with('-')) {
      std::string taken = std::move(*word);
      words.erase(word);
      return taken;
    }
    const bool has_value = *word == "-C" || *word == "-s" || (*word == "--color" && !is_bare_color(word, words));
    if (has_value && word + 1 != words.end()) ++word;
  }
  return std::nullopt;
}

const VerbEntry* find_verb(const std::string& name) {
  const auto& verbs = all_verbs();
  const auto found = std::find_if(verbs.begin(), verbs.end(), [&](const auto& verb) { return verb.name == name; });
  return found == verbs.end() ? nullptr : &*found;
}

bool has_verbs_under(const std::string& name) {
  return std::any_of(all_verbs().begin(), all_verbs().end(),
                     [&](const auto& verb) { return std::string_view(verb.name).starts_with(name + " "); });
}

}  // namespace

void declare_global_options(Arguments& arguments, GlobalOptions& options) {
  arguments.option("-C", "DIR", options.workspace, "The workspace");
  arguments.option("-s", "NAME", options.name, "The stage (else $STAGE_NAME, else default)");
  arguments.flag("--new", options.fresh, "Make a stage with a fresh name");
  arguments.choice("--color", {"auto", "always", "never"}, options.color, "When to use colour");
}

Invocation parse_command_line(std::span<char*> command_line) {
  std::vector<std::string> words(command_line.begin(), command_line.end());
  std::string name = take_word(words).value_or("");
  if (name == "help") {
    name = take_word(words).value_or("");
    words.emplace_back("--help");
  }
  if (has_verbs_under(name)) name += " " + take_word(words).value_or("");

  Invocation invocation;
  const VerbEntry* entry = find_verb(name);
  if (entry == nullptr) {
    const bool incomplete = name.empty() || name.ends_with(' ');
    if (incomplete && (contains(words, "--help") || contains(words, "-h"))) {
      print(overview(name));
    } else if (incomplete && contains(words, "--version")) {
      print("stage " STAGE_VERSION "\n");
    } else {
      invocation.mistake = Error(incomplete ? "a verb is missing" : fmt::format("'{}' is not a verb", printable(name)),
                                 fmt::format("see them all: stage {}--help", incomplete ? name : ""), ExitCode::usage);
    }
    return invocation;
  }

  invocation.verb = entry->make();
  CLI::App app(entry->summary, "stage " + name);
  Cli11Arguments arguments(app);
  invocation.verb->declare(arguments);
  declare_global_options(arguments, invocation.options);
  try {
    arguments.parse(std::move(words));
  } catch (const CLI::CallForHelp&) {
    print(arguments.help());
    invocation.verb.reset();
  } catch (const CLI::ParseError& error) {
    invocation.mistake = Error(printable(error.what()), fmt::format("see: stage {} --help", name), ExitCode::usage);
  }
  return invocation;
}

}  // namespace stage::cli
