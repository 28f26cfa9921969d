#include <map>
#include <span>

#include "base/containers.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/context.h"
#include "cli/output.h"
#include "cli/parser.h"
#include "cli/verb.h"
#include "sandbox/hosts.h"
#include "stager/changes/changes.h"
#include "stager/git/command.h"
#include "stager/history/reviewed.h"
#include "stager/run/profile_file.h"

namespace stage::cli {
namespace {

// The words that may come next, each with its description.
using Candidates = std::map<std::string, std::string>;

// The value that an option takes.
struct Value {
  std::string placeholder;  // empty if there is none
  std::vector<std::string> choices;
};

// The parts of "a|b|c", which an option without a default has as its placeholder.
std::vector<std::string> alternatives_in(const std::string& placeholder) {
  const bool is_list = placeholder.find('|') != std::string::npos && placeholder.find('=') == std::string::npos;
  if (!is_list) return {};
  const std::vector<std::string_view> alternatives = split(placeholder, '|');
  return {alternatives.begin(), alternatives.end()};
}

// Learns what a verb takes by letting it declare itself.
class Syntax : public Arguments {
 public:
  void flag(const std::string& names, bool&, const std::string& help) override { add(names, {}, help); }
  void option(const std::string& names, const std::string& placeholder, std::optional<std::string>&,
              const std::string& help) override {
    add(names, {placeholder, alternatives_in(placeholder)}, help);
  }
  void option(const std::string& names, const std::string& placeholder, std::vector<std::string>&,
              const std::string& help) override {
    add(names, {placeholder}, help);
  }
  void choice(const std::string& names, const std::vector<std::string>& choices, std::string&,
              const std::string& help) override {
    add(names, {"CHOICE", choices}, help);
  }
  void required(const std::string& placeholder, std::string&, const std::string&) override { operand_ = placeholder; }
  void optional(const std::string& placeholder, std::optional<std::string>&, const std::string&) override {
    operand_ = placeholder;
  }
  void rest(const std::string& placeholder, std::vector<std::string>&, const std::string&) override {
    operand_ = placeholder;
  }

  const Candidates& options() const { return options_; }
  const std::string& operand() const { return operand_; }
  // Null unless the word is an option that takes a value.
  const Value* value_of(const std::string& word) const { return find_value(values_, word); }

 private:
  void add(const std::string& names, const Value& value, const std::string& help) {
    for (const std::string_view piece : split(names, ',')) {
      const std::string name(piece);
      options_[name] = help;
      if (!value.placeholder.empty()) values_[name] = value;
    }
  }

  Candidates options_{{"--help", "Print the help"}};
  std::map<std::string, Value> values_;
  std::string operand_;
};

// A command line up to the word that is being typed.
struct Line {
  explicit Line(std::span<const std::string> words) {
    declare_global_options(syntax, options);
    for (const std::string& word : words) {
      if (open_option.empty()) {
        read(word);
        continue;
      }
      if (open_option == "-C") options.workspace = word;
      if (open_option == "-s") options.name = word;
      open_option.clear();
    }
  }

  void read(const std::string& word) {
    if (syntax.value_of(word) != nullptr) open_option = word;
    if (word.starts_with('-') || verb != nullptr) return;
    verb_so_far += word;
    for (const VerbEntry& entry : all_verbs()) {
      if (entry.name == verb_so_far) verb = &entry;
    }
    verb_so_far += ' ';
    if (verb != nullptr) verb->make()->declare(syntax);
  }

  Syntax syntax;
  GlobalOptions options;
  const VerbEntry* verb = nullptr;
  std::string verb_so_far;
  std::string open_option;  // the last word, if it is an option whose value comes next
};

Candidates verbs_after(std::string_view start) {
  Candidates verbs;
  for (const VerbEntry& entry : all_verbs()) {
    const std::string_view name = entry.name;
    if (!name.starts_with(start)) continue;
    const size_t space = name.find(' ', start.size());
    verbs.emplace(name.substr(0, space).substr(start.size()), space == std::string_view::npos ? entry.summary : "");
  }
  return verbs;
}

Candidates stages(Context& context) {
  Candidates names;
  for (const auto& stage : store::stages_of(context.workspace(), context.stage().home())) names[stage.name()];
  return names;
}

Candidates profiles() {
  Candidates names;
  for (const std::string& name : run::profile_names()) names[name];
  return names;
}

Candidates host_sets() {
  Candidates names;
  for (const std::string& name : sandbox::host_set_names()) names[name];
  return names;
}

Candidates checkpoints(Context& context) {
  Candidates labels;
  const layer::Snapshot snapshot(context.existing_stage());
  for (const layer::Mark& mark : snapshot.state().marks()) {
    if (mark.kind == layer::MarkKind::checkpoint && !mark.label.empty()) labels[mark.label];
  }
  if (stager::reviewed_mark(snapshot.stage())) labels[std::string(stager::kReviewedRef)];
  return labels;
}

Candidates branches(Context& context) {
  const std::string listed = stager::Git::in_work_tree(context.workspace())
                                 .try_run({"for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"})
                                 .output;
  Candidates names;
  for (const std::string_view name : split(listed)) names[std::string(name)];
  return names;
}

// The changed paths that continue what is typed, by one more component, as a shell completes file names.
Candidates changed_paths(Context& context, const std::string& typed) {
  const std::string typed_directory = typed.substr(0, typed.rfind('/') + 1);
  const std::string directory = context.workspace_path(typed_directory + ".");
  const layer::Snapshot snapshot(context.existing_stage());
  Candidates paths;
  for (const stager::Change& change : stager::find_changes(snapshot)) {
    for (const std::string& path : {change.path, change.old_path}) {
      if (path.empty() || path == directory || !is_within(path, directory)) continue;
      const std::string_view rest = relative_to(path, directory);
      const size_t slash = rest.find('/');
      const std::string name = typed_directory + std::string(rest.substr(0, slash));
      if (slash != std::string_view::npos || change.is_directory()) {
        paths[name + "/"];
      } else {
        paths[name] = name_of(change.kind);
      }
    }
  }
  return paths;
}

Candidates candidates_for(const Line& line, const std::string& typed) {
  Context context(line.options);
  context.skip_warning_of_other_directory();
  if (const Value* value = line.syntax.value_of(line.open_option)) {
    if (line.open_option == "-s" || value->placeholder == "STAGE") return stages(context);
    if (line.open_option == "--profile") return profiles();
    if (line.open_option == "--allow-host") return host_sets();
    if (value->placeholder == "REF") return checkpoints(context);
    Candidates choices;
    for (const std::string& choice : value->choices) choices[choice];
    return choices;
  }
  if (typed.starts_with('-')) return line.syntax.options();
  if (line.verb == nullptr) return verbs_after(line.verb_so_far);
  if (line.verb_so_far == "rm ") return stages(context);
  if (line.verb_so_far == "profile show ") return profiles();
  if (line.verb_so_far == "allow ") return host_sets();
  if (line.syntax.operand() == "BRANCH") return branches(context);
  if (line.syntax.operand() == "REF") return checkpoints(context);
  const bool takes_changes = line.verb->group == Group::review || line.verb->group == Group::apply;
  return takes_changes && line.syntax.operand() == "PATH" ? changed_paths(context, typed) : Candidates{};
}

class Complete : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.rest("WORD", words_, "A command line without `stage`; its last word is the one to complete");
  }

  int run(Context& /*context*/) override {
    if (words_.empty()) words_.emplace_back();
    const std::string& typed = words_.back();
    for (const auto& [word, description] : candidates_for(Line(std::span(words_).first(words_.size() - 1)), typed)) {
      // A name with control characters is left out, since the shell would write it to the terminal unescaped.
      if (!word.starts_with(typed) || printable(word) != word) continue;
      print(word);
      print(description.empty() ? "\n" : "\t" + description + "\n");
    }
    return 0;
  }

 private:
  std::vector<std::string> words_;
};

const Registration<Complete> complete_verb("complete", Group::manage, "List what may come next, for shell completion");

}  // namespace
}  // namespace stage::cli
