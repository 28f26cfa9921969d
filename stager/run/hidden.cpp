#include "stager/run/hidden.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <set>
#include <sstream>

#include "base/files.h"
#include "base/process.h"
#include "base/text.h"
#include "home/home_paths.h"
#include "layer/snapshot.h"
#include "observe/digest.h"
#include "sandbox/way.h"
#include "stager/run/sharing.h"

namespace stage::run {
namespace {

using sandbox::Place;

constexpr size_t kMostHiddenListed = 4;
constexpr size_t kLongestFirstLine = 256;
constexpr size_t kMostWords = 200;

bool is_socket(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISSOCK(status.st_mode);
}

std::string flag_for(const std::string& path) {
  if (const auto profile = profile_with_secret(path))
    return fmt::format("--profile {} or --ro {}", shell_quoted(*profile), home::typed_in_home(path));
  const bool has_agent = name_of(path) == ".ssh" && environment_variable("SSH_AUTH_SOCK");
  return fmt::format("{}{} {}", has_agent ? "--ssh-agent or " : "", is_socket(path) ? "--rw" : "--ro",
                     home::typed_in_home(path));
}

// The path that --ro must name so that a host path can be reached in the sandbox. Nothing if it can be reached already,
// or does not exist.
std::optional<std::string> missing_part(const RunRequest& request, const std::string& path, bool is_program) {
  const auto way = path.starts_with('/') ? sandbox::way_to(path) : std::nullopt;
  if (!way || request.plan.isolation == sandbox::Isolation::none) return std::nullopt;
  const sandbox::Layout& layout = request.layout;
  const auto is_missing = [&](const std::string& part) {
    const auto leads_on = [&](const Place& place) {
      return is_within(place.path, part) && place.kind != Place::Kind::hidden;
    };
    // The sandbox has a /dev of its own, so the host's /dev/shm is hidden although / is shown.
    const bool is_shared_memory = part.starts_with("/dev/shm/") && place_of(layout.places, part).path == "/";
    return (is_shared_memory || is_out_of_sight(layout.places, part)) &&
           std::ranges::none_of(layout.places, leads_on) && part != "/run";
  };
  // If a symlink on the way is hidden, name its directory: --ro on the symlink would show only its target.
  for (const sandbox::Way::Link& link : way->links) {
    if (is_missing(link.path)) return std::string(parent_of(link.path));
  }
  if (is_missing(way->end)) return is_program ? std::string(parent_of(way->end)) : way->end;
  const Place& around = place_of(layout.places, way->end);
  for (const sandbox::ViewRule& rule : layout.rules) {
    const bool hides =
        rule.effect == sandbox::ViewRule::Effect::hide || rule.effect == sandbox::ViewRule::Effect::others_secret;
    if (hides && around.kind == Place::Kind::home && rule.root == around.path &&
        is_within(way->end, join(rule.root, rule.path)))
      return is_program ? std::string(parent_of(way->end)) : way->end;
  }
  return std::nullopt;
}

// The program that a script's first line names, or looks up with env.
std::optional<std::string> interpreter_of(const std::string& script) {
  const Fd file = try_open_at(AT_FDCWD, script, O_RDONLY | O_NONBLOCK);
  if (!file || !S_ISREG(stat_of(file.get()).st_mode)) return std::nullopt;
  std::array<char, kLongestFirstLine> start{};
  const std::string_view text(start.data(), read_at(file.get(), start, 0));
  if (!text.starts_with("#!")) return std::nullopt;
  std::istringstream words(std::string(text.substr(2, text.find('\n') - 2)));
  std::string program;
  std::string argument;
  words >> program >> argument;
  return name_of(program) == "env" ? find_on_path(argument) : program;
}

std::optional<std::string> program_outside(const RunRequest& request, const store::Stage& stage,
                                           const std::string& word) {
  if (word.find('/') == std::string::npos) return find_on_path(word);
  const std::string path = word.starts_with('/') ? word : join(join(stage.workspace(), request.prefix), word);
  return access(path.c_str(), X_OK) == 0 ? std::optional(path) : std::nullopt;
}

// A line of advice if the program, or the interpreter that it needs, is hidden. Empty otherwise.
std::string hidden_program(const RunRequest& request, const std::string& word, const std::string& path) {
  if (const auto part = missing_part(request, path, true)) {
    return fmt::format("{} exists outside, but is hidden in the sandbox; show it: {}\n", home::shown_in_home(path),
                       flag_for(*part));
  }
  const auto interpreter = interpreter_of(path);
  const auto part = interpreter ? missing_part(request, *interpreter, true) : std::nullopt;
  if (!part) return "";
  return fmt::format("{} needs {}, which is hidden in the sandbox; show it: {}\n", shell_quoted(word),
                     home::shown_in_home(*interpreter), flag_for(*part));
}

// The words of the command, and of the scripts among its arguments.
std::vector<std::string> command_words(const std::vector<std::string>& command) {
  std::vector<std::string> words;
  for (std::string text : command) {
    if (text.starts_with('/') && exists(text)) words.push_back(std::exchange(text, ""));
    std::ranges::replace_if(
        text, [](char byte) { return std::string_view(";|&()<>='\"`").find(byte) != std::string_view::npos; }, ' ');
    std::istringstream parts(text);
    for (std::string word; parts >> word && words.size() < kMostWords;) words.push_back(word);
  }
  return words;
}

class Explainer {
 public:
  Explainer(const RunRequest& request, const bundle::RunRecord& record, const store::Stage& stage)
      : request_(request), record_(record), stage_(stage) {}

  std::string explain() {
    for (const std::string& word : command_words(request_.plan.command)) explain_word(word);
    if (lines_.empty() && record_.outcome->exit_code() == static_cast<int>(ExitCode::not_found)) explain_path();
    for (const observe::Alert& alert : record_.home_alerts) {
      if (alert.verdict != "denied") continue;
      const std::string path = join(request_.home, alert.path);
      const bool only_looked = alert.ops.count() == 1 && alert.ops.test(static_cast<size_t>(observe::Op::lookup));
      const auto profile = only_looked || exists(path) ? std::nullopt : profile_with_secret(path);
      if (profile)
        add(fmt::format("only its own agent may make {}; run as that: --profile {}\n", home::shown_in_home(path),
                        shell_quoted(*profile)));
      explain_hidden(path);
    }
    if (!request_.layout.with_tokens.empty()) explain_tokens();
    std::string text;
    for (size_t at = 0; at < std::min(lines_.size(), kMostHiddenListed); ++at) text += lines_[at];
    return text;
  }

 private:
  void add(std::string line) {
    if (!line.empty() && std::ranges::count(lines_, line) == 0) lines_.push_back(std::move(line));
  }

  void explain_hidden(const std::string& path) {
    if (exists(path))
      add(fmt::format("{} is hidden in the sandbox; show it: {}\n", home::shown_in_home(path), flag_for(path)));
  }

  void explain_word(const std::string& word) {
    const auto program = program_outside(request_, stage_, word);
    if (program && !exists(*program + "/.")) return add(hidden_program(request_, word, *program));
    // Paths under $HOME are skipped here, since explain() finds them among the home view's alerts.
    const auto part = missing_part(request_, word, false);
    if (part && place_of(request_.layout.places, *part).kind != Place::Kind::home) explain_hidden(*part);
  }

  // For exit code 127, which means that a shell or make did not find some command: names the hidden directories on
  // PATH.
  void explain_path() {
    std::istringstream path(request_.environment.value("PATH").value_or(""));
    for (std::string directory; std::getline(path, directory, ':');) {
      if (const auto part = missing_part(request_, directory, false))
        add(fmt::format("{} is on PATH, but hidden in the sandbox; show it: {}\n", home::shown_in_home(directory),
                        flag_for(*part)));
    }
  }

  void explain_tokens() {
    observe::Filter filter{.mount_id = record_.run.mount_id, .ops = {observe::Op::open}};
    for (const std::string& path : request_.layout.with_tokens) {
      if (!request_.home.empty() && is_within(path, request_.home))
        filter.paths.emplace_back(relative_to(path, request_.home));
    }
    if (filter.paths.empty()) return;
    const auto read = [&](store::Catalogue& catalogue) {
      observe::Observations(catalogue, filter).for_each_path([&](const std::string& inner, auto /*ops*/) {
        const std::string path = join(request_.home, inner);
        add(fmt::format("{} was shown without its tokens; show them: {}\n", home::shown_in_home(path), flag_for(path)));
      });
    };
    store::try_catalogue(stage_, read, store::Book::home);
  }

  const RunRequest& request_;
  const bundle::RunRecord& record_;
  const store::Stage& stage_;
  std::vector<std::string> lines_;
};

}  // namespace

std::string why_unexecutable(const RunRequest& request, const store::Stage& stage) {
  const std::string& word = request.plan.command[0];
  const auto program = program_outside(request, stage, word);
  if (!program) return "";
  if (std::string line = hidden_program(request, word, *program); !line.empty()) return line;
  const std::string real = real_path(*program).value_or(*program);
  const auto root = stage.root(store::Volume::home);
  if (place_of(request.layout.places, real).kind != Place::Kind::home || !root || !is_within(real, *root)) return "";
  if (layer::Snapshot(stage, store::Volume::home).state().claim(relative_to(real, *root)) == nullptr) return "";
  return fmt::format("an earlier run changed or deleted {0}; take that back: stage -s {1} discard --home {0}",
                     home::typed_in_home(real), stage.name());
}

std::string hidden_from_failure(const RunRequest& request, const bundle::RunRecord& record, const store::Stage& stage) {
  return Explainer(request, record, stage).explain();
}

}  // namespace stage::run
