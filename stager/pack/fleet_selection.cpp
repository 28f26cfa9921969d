#include "stager/pack/fleet_selection.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <string_view>

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/sources.h"

namespace stage::pack {
namespace {

std::string without_ending(std::string_view path) {
  for (const std::string_view ending : {".pack", ".json", ".tar.gz", ".tgz"}) {
    if (path.ends_with(ending) && stage::name_of(path) != ending)
      return std::string(path.substr(0, path.size() - ending.size()));
  }
  return std::string(path);
}

// Adds the packs and bundles under a directory. It does not follow a symlink to another directory.
void add_directory(const std::string& typed, const std::string& path, const std::string& output,
                   std::vector<FleetInput>& inputs) {
  std::vector<DirectoryEntry> entries = list_directory(path);
  std::sort(entries.begin(), entries.end(), [](const auto& one, const auto& other) { return one.name < other.name; });
  for (const DirectoryEntry& entry : entries) {
    const std::string inner = join(path, entry.name);
    struct stat status {};
    if (entry.name.starts_with('.') || lstat(inner.c_str(), &status) != 0 || normalize(inner) == output) continue;
    if (S_ISDIR(status.st_mode)) {
      add_directory(join(typed, entry.name), inner, output, inputs);
    } else if (without_ending(entry.name) != entry.name) {
      inputs.push_back({join(typed, entry.name)});
    }
  }
}

}  // namespace

std::vector<FleetInput> find_inputs(const std::vector<std::string>& arguments,
                                    const std::function<std::string(const std::string&)>& absolute,
                                    const std::string& output) {
  std::vector<FleetInput> inputs;
  for (std::string typed : arguments) {
    const std::string path = absolute(typed);
    const size_t before = inputs.size();
    if (struct stat status{}; stat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) {
      inputs.push_back({typed});
      continue;
    }
    while (typed.size() > 1 && typed.ends_with('/')) typed.pop_back();
    add_directory(typed, path, output, inputs);
    if (inputs.size() == before)
      throw Error(fmt::format("{} holds no pack or bundle", printable(typed)),
                  "their names end in .pack, .tar.gz, .tgz or .json");
  }
  StringMap<size_t> uses;
  for (FleetInput& input : inputs) ++uses[input.name = without_ending(stage::name_of(input.typed))];
  for (FleetInput& input : inputs) {
    if (uses[input.name] > 1) input.name = input.typed;
    if (normalize(absolute(input.typed)) == output)
      throw Error(fmt::format("{} is an input too", printable(input.typed)), "give -o another file", ExitCode::usage);
  }
  return inputs;
}

std::vector<std::string> rule_names(const std::vector<std::string>& typed) {
  std::vector<std::string> names;
  for (const std::string& word : typed) {
    const std::string& name =
        names.emplace_back(word.starts_with("fs.") || word == kNetworkClass ? word : "fs." + word);
    const auto is_its_class = [&](policy::Class rule_class) {
      const std::string start = fmt::format("fs.{}", policy::name_of(rule_class));
      const std::string own = start + (names_rule(start + ".home", name) ? ".home" : "");
      return names_rule(own, name) && !name.ends_with('.') &&
             name.find_first_not_of("0123456789", own.size() + 1) == std::string::npos;
    };
    if (name == kNetworkClass || name == observe::kStageRule ||
        std::any_of(policy::kClasses.begin(), policy::kClasses.end(), is_its_class)) {
      continue;
    }
    throw Error(fmt::format("'{}' is neither a rule nor a class", printable(word)),
                "name one such as fs.deny.0, or a class such as fs.warn; see: stage policy show", ExitCode::usage);
  }
  return names;
}

bool RowFilter::selects(const std::string& path, const std::string& op, const TaskRow& row) const {
  const auto passes = [](const auto& wanted, auto test) {
    return wanted.empty() || std::any_of(wanted.begin(), wanted.end(), test);
  };
  const auto has_rule = [&](const std::string& name) {
    if (name == observe::kStageRule) return row.counters.effects + row.counters.uncertain_effects > 0;
    return std::any_of(row.rules.begin(), row.rules.end(), [&](const std::string& id) { return names_rule(name, id); });
  };
  return passes(paths, [&](const std::string& directory) { return is_within(path, directory); }) &&
         passes(ops, [&](observe::Op each) { return observe::name_of(each) == op; }) && passes(rules, has_rule);
}

}  // namespace stage::pack
