#include "stager/guards/shell.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "base/path.h"
#include "base/text.h"
#include "stager/guards/words.h"

namespace stage::stager {
namespace {

using Words = std::vector<std::string>;

constexpr int kDeepestNesting = 8;

constexpr std::string_view kShells = "sh bash dash zsh ksh ash";
// The first argument of these programs that is not an option is a script. The last two are direnv's functions.
constexpr std::string_view kInterpreters =
    ". source python pypy node nodejs tsx ts-node ruby perl php lua fish pwsh Rscript source_env source_env_if_exists";
// These take a file of commands after -f or -F.
constexpr std::string_view kReadersOfCommandFiles = "sed awk gawk jq ssh";
// After each of these, and its options, comes a command.
constexpr std::string_view kPrefixes =
    "if then elif else while until do ! { exec command env time nice nohup timeout xargs sudo "
    "npx npm pnpm yarn bun bunx deno uv uvx poetry pipenv pdm bundle run";

bool is_name_byte(char byte) {
  return std::isalnum(static_cast<unsigned char>(byte)) != 0 || byte == '_';
}

bool is_assignment(std::string_view word) {
  const auto end = std::ranges::find_if_not(word, is_name_byte);
  return end != word.begin() && end != word.end() && *end == '=';
}

// "python3.12" gives "python".
std::string_view program_name(std::string_view word) {
  const std::string_view name = name_of(word);
  return name == "." ? name : name.substr(0, name.find_last_not_of("0123456789.") + 1);
}

class ShellReader {
 public:
  ShellReader(std::string_view text, Words& scripts, int depth) : rest_(text), scripts_(scripts), depth_(depth) {}

  // Reads up to the end of the text, or to the byte that closes a command substitution. Returns the text after that.
  std::string_view read(char closing = '\0') {
    if (depth_ > kDeepestNesting) return {};
    while (!rest_.empty()) {
      const char byte = take();
      if (byte == closing && open_parentheses_ == 0) break;
      if (byte == '#' && word_.empty()) {
        take_until('\n');
      } else if (!read_separator(byte)) {
        read_part_of_word(byte);
      }
    }
    end_command();
    return rest_;
  }

 private:
  char take() { return rest_.empty() ? '\0' : std::exchange(rest_, rest_.substr(1))[0]; }
  bool accept(char byte) { return rest_.starts_with(byte) && take() == byte; }

  // Takes the text before `end`, and leaves `end` itself unread.
  std::string_view take_until(char end) {
    const size_t size = std::min(rest_.find(end), rest_.size());
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  bool read_separator(char byte) {
    if (std::string_view(" \t\r\n;&|()<>").find(byte) == std::string_view::npos) return false;
    end_word();
    if (byte == '<' || byte == '>') {
      next_is_ = byte == '<' && accept('<') && !accept('<') ? Role::end_of_document : Role::redirection;
      accept(next_is_ == Role::redirection ? '&' : '-');
    } else if (byte == ')' && open_parentheses_ == 0) {
      words_.clear();  // The words so far were a pattern of `case`, and no command.
    } else if (byte != ' ' && byte != '\t' && byte != '\r') {
      open_parentheses_ += byte == '(' ? 1 : byte == ')' ? -1 : 0;
      end_command();
      if (byte == '\n') skip_here_document();
    }
    return true;
  }

  void read_part_of_word(char byte) {
    if (byte == '\'') {
      word_ += take_until('\'');
      take();
    } else if (byte == '"') {
      while (!rest_.empty() && !accept('"')) read_expanding(take());
    } else {
      read_expanding(byte);
    }
  }

  void read_expanding(char byte) {
    if (byte == '\\') {
      accept('\r');
      if (!accept('\n')) word_ += take();
    } else if (byte == '`' || (byte == '$' && accept('('))) {
      rest_ = ShellReader(rest_, scripts_, depth_ + 1).read(byte == '`' ? '`' : ')');
      word_ += kUnknownText;
    } else if (byte == '$') {
      word_ += read_variable_name() == "HOME" ? '~' : kUnknownText;
    } else {
      word_ += byte;
    }
  }

  std::string read_variable_name() {
    std::string name;
    if (accept('{')) {
      name = take_until('}');
      take();
      return name;
    }
    while (!rest_.empty() && is_name_byte(rest_[0])) name += take();
    return name;
  }

  void skip_here_document() {
    while (!end_of_document_.empty() && !rest_.empty()) {
      if (trimmed(take_until('\n')) == end_of_document_) end_of_document_.clear();
      take();
    }
  }

  void end_word() {
    if (word_.empty()) return;
    if (next_is_ == Role::argument) words_.push_back(word_);
    if (next_is_ == Role::end_of_document) end_of_document_ = word_;
    word_.clear();
    next_is_ = Role::argument;
  }

  void end_command() {
    end_word();
    next_is_ = Role::argument;
    const Words words = std::exchange(words_, {});
    const auto program = std::ranges::find_if_not(words, [](const std::string& word) {
      const bool is_number = word.find_first_not_of("0123456789smh") == std::string::npos && word[0] <= '9';
      return is_assignment(word) || word.starts_with('-') || is_number || is_among(word, kPrefixes);
    });
    if (program == words.end()) return;
    // The shell looks for a name without a slash on PATH, but `uv run a.py` looks for it here.
    const bool is_after_runner = program != words.begin() && is_named_as_script(*program);
    if (program->find('/') != std::string::npos || is_after_runner) add(*program);
    read_arguments(program_name(*program), Words(program + 1, words.end()));
  }

  void read_arguments(std::string_view program, const Words& arguments) {
    const bool is_shell = is_among(program, kShells);
    for (size_t at = 0; at < arguments.size(); ++at) {
      const std::string& word = arguments[at];
      const bool has_next = at + 1 < arguments.size();
      if (is_among(program, kReadersOfCommandFiles)) {
        if (has_next && word == (program == "ssh" ? "-F" : "-f")) add(arguments[at + 1]);
      } else if (!is_shell && (!is_among(program, kInterpreters) || is_among(word, "-c -e -m -p -pe -ne"))) {
        return;  // The program is no interpreter, or gets its code in another way.
      } else if (!word.starts_with('-')) {
        return add(word);
      } else if (is_shell && !word.starts_with("--") && word.ends_with('c')) {
        if (has_next) ShellReader(arguments[at + 1], scripts_, depth_ + 1).read();
        return;
      } else if (is_shell && word.ends_with('o')) {
        ++at;  // Skips the option's value, as in `bash -o pipefail`.
      }
    }
  }

  void add(const std::string& path) {
    if (!path.ends_with(kUnknownText) && path.find_first_of("*?") == std::string::npos) scripts_.push_back(path);
  }

  enum class Role { argument, redirection, end_of_document };

  std::string_view rest_;
  Words& scripts_;
  int depth_;
  Words words_;  // of the command that is being read
  std::string word_;
  Role next_is_ = Role::argument;
  std::string end_of_document_;  // the word that ends a here-document which starts on the next line
  int open_parentheses_ = 0;
};

}  // namespace

std::vector<std::string> scripts_run_by(std::string_view shell_text) {
  Words scripts;
  ShellReader(shell_text.substr(0, shell_text.find('\0')), scripts, 0).read();
  return scripts;
}

bool is_named_as_script(std::string_view path) {
  const size_t dot = path.rfind('.');
  return dot != std::string_view::npos && is_among(path.substr(dot + 1), "sh bash py js cjs mjs ts mts rb pl php ps1");
}

bool is_shell_script(std::string_view text) {
  if (looks_binary(text)) return false;
  if (!text.starts_with("#!")) return true;
  return std::ranges::any_of(words_of(text.substr(0, text.find('\n'))),
                             [](std::string_view word) { return is_among(name_of(word), kShells); });
}

}  // namespace stage::stager
