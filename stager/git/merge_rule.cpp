#include "stager/git/merge_rule.h"

#include <charconv>
#include <map>

#include "base/temporary_directory.h"
#include "stager/git/layout.h"
#include "stager/git/settings.h"

namespace stage::stager {
namespace {

// Quotes any bytes as one word for sh.
std::string always_quoted(std::string_view word) {
  std::string text = "'";
  for (const char byte : word) text += byte == '\'' ? "'\\''" : std::string(1, byte);
  return text + "'";
}

void read_rule(GitSettings& settings, MergeRule& rule) {
  GitAttributes attributes = settings.attributes({rule.path}).front();
  const std::string& size = attributes["conflict-marker-size"];
  unsigned short number = 0;
  std::from_chars(size.data(), size.data() + size.size(), number);
  if (number > 0) rule.marker_size = number;

  rule.name = attributes.contains("merge") ? attributes["merge"] : settings.config("merge.default").value_or("set");
  if (rule.name == "set") return;
  if (auto command = settings.config("merge." + rule.name + ".driver"); command && rule.name != "unset") {
    rule.way = MergeRule::Way::driver;
    rule.command = std::move(*command);
  } else if (rule.name == "unset" || rule.name == "binary") {
    rule.way = MergeRule::Way::never;
  } else if (rule.name == "union") {
    rule.way = MergeRule::Way::both_sides;
  }
}

}  // namespace

MergeRule find_merge_rule(const std::string& file) {
  const auto tree = find_work_tree(std::string(parent_of(file)));
  if (!tree) return {};
  MergeRule rule{.top = tree->top, .path = std::string(relative_to(file, tree->top))};
  GitSettings settings(*tree);
  try {
    read_rule(settings, rule);
  } catch (const Error&) {
    if (settings.mentions({rule.path}, {"merge", "binary"})) throw;
  }
  return rule;
}

DriverResult run_merge_driver(const MergeRule& rule, std::string_view base, std::string_view workspace,
                              std::string_view stage) {
  const TemporaryDirectory directory;
  const std::string root = real_path(directory.path()).value_or(directory.path());
  // Git substitutes the file names unquoted, so a driver's command may put its own quotes around %A. Quote a name only
  // if it needs it.
  const auto file = [&](const char* name, std::string_view bytes) {
    const std::string path = join(root, name);
    write_new_file(path, bytes);
    return shell_quoted(path) == path ? path : always_quoted(path);
  };
  const std::map<char, std::string> words{{'O', file("base", base)},
                                          {'A', file("workspace", workspace)},
                                          {'B', file("stage", stage)},
                                          {'P', always_quoted(rule.path)},
                                          {'L', std::to_string(rule.marker_size)},
                                          {'S', "base"},
                                          {'X', "workspace"},
                                          {'Y', "stage"},
                                          {'%', "%"}};
  std::string command;
  for (size_t at = 0; at < rule.command.size(); ++at) {
    const bool is_placeholder = rule.command[at] == '%' && words.contains(rule.command[at + 1]);
    command += is_placeholder ? words.at(rule.command[++at]) : std::string(1, rule.command[at]);
  }
  constexpr int kFailed = 126;
  const int status = Git::in_work_tree(rule.top).run_shell(command).status;
  const auto text = read_file_if_present(join(root, "workspace"));
  return {text.value_or(""), text ? status : kFailed};
}

}  // namespace stage::stager
