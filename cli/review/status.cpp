#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <list>

#include "base/style.h"
#include "base/text.h"
#include "cli/apply/git_report.h"
#include "cli/json.h"
#include "cli/report/policy_flags.h"
#include "cli/review/review.h"
#include "cli/review/status_git.h"
#include "cli/review/status_home.h"
#include "cli/review/status_text.h"
#include "cli/view/base_flags.h"
#include "control/glance.h"
#include "observe/signals.h"
#include "stager/apply/plan/conflicts.h"
#include "stager/changes/base_lag.h"
#include "stager/changes/changes_json.h"
#include "stager/changes/damage.h"
#include "stager/changes/git_summary.h"
#include "stager/changes/summary.h"
#include "stager/git/denied_files.h"
#include "stager/history/undo_history.h"
#include "stager/land/landed_work.h"

namespace stage::cli {
namespace {

constexpr size_t kMostRules = 6;

using Detail = stager::Overview::Detail;

struct VolumeStatus {
  VolumeStatus(const store::Stage& stage, store::Volume volume, const policy::Rules& rules, Detail detail)
      : overview(stage, volume, rules, std::nullopt, detail) {
    stager::mark_conflicts(overview.changes(), snapshot);
    stager::mark_damage(overview.changes(), snapshot);
  }

  stager::Overview overview;
  const layer::Snapshot& snapshot = overview.snapshot();
  const stager::Changes& changes = overview.changes();
};

class Status : public Verb {
 public:
  void declare(Arguments& arguments) override {
    arguments.flag("--all", all_, "List every change and commit, folding nothing");
    arguments.flag("--home", home_, "The layer over the home directory, which is never applied");
    arguments.flag("--json", json_, "Print JSON");
  }

  int run(Context& context) override {
    if (home_) {
      print_home_status(context, all_, json_);
      return 0;
    }
    const store::Stage& stage = context.stage_to_show();
    const policy::Rules rules = rules_in_force(context);
    mounted_rules_ = rules;
    read_changes(stage, rules, all_ || json_ ? Detail::whole : Detail::folded);
    if (stage.exists()) read_observations(stage);
    if (stage.exists()) read_home_work(stage);
    git_.emplace(git_volumes(), rules, mounted_rules_);
    if (hides_something()) {
      read_changes(stage, rules, Detail::whole);
      git_.emplace(git_volumes(), rules, mounted_rules_);
    }
    for (const VolumeStatus& volume : volumes_) warn_of_damage(context, volume.snapshot);
    const GitStatus& git = *git_;
    for (std::string& warning : git.warnings()) warnings_.push_back(std::move(warning));
    for (const auto& warning :
         {workspace().changes.empty() || base()
              ? std::nullopt
              : stager::moved_head_warning(workspace().snapshot, workspace().changes,
                                           stager::time_of_last_apply(workspace().snapshot.stage())),
          stager::denied_files_warning(stage, mounted_rules_)}) {
      if (warning) warnings_.push_back(*warning);
    }
    json_ ? print_json(stage, git) : print_text(context, git);
    for (const std::string& warning : warnings_) say("warning: " + warning);
    if (git.commits() > 0 && !base() && !json_) tell_of_drift(context);
    return 0;
  }

 private:
  const VolumeStatus& workspace() const { return volumes_.front(); }
  std::shared_ptr<const layer::PinnedBase> base() const { return workspace().snapshot.workspace().pinned(); }
  // The git directory outside a linked worktree or submodule.
  const VolumeStatus* outside() const { return volumes_.size() > 1 ? &volumes_.back() : nullptr; }
  bool has_outside_changes() const { return outside() != nullptr && !outside()->changes.empty(); }

  void read_changes(const store::Stage& stage, const policy::Rules& rules, Detail detail) {
    git_.reset();
    volumes_.clear();
    for (const store::Volume volume : stage.applied_volumes()) volumes_.emplace_back(stage, volume, rules, detail);
  }

  std::vector<GitStatus::Volume> git_volumes() const {
    std::vector<GitStatus::Volume> volumes;
    for (const VolumeStatus& volume : volumes_) volumes.push_back({volume.snapshot, volume.changes});
    return volumes;
  }

  // True if there is more to say of what is in a folded directory than how much it is.
  bool hides_something() const {
    const auto is_in_conflict = [](const stager::Change& change) { return change.folded && !change.conflict.empty(); };
    return std::ranges::any_of(workspace().changes, is_in_conflict) || git_->names_folded_path(workspace().overview);
  }

  void read_observations(const store::Stage& stage) {
    const control::Glance glance = control::glance_at(stage, control::Counters::flushed);
    mount_point_ = glance.mount_point;
    if (glance.problem)
      warnings_.push_back(fmt::format("the latest rule hits may be missing: {}", glance.problem->what()));
    const auto failure = store::try_catalogue(stage, [&](store::Catalogue& catalogue) {
      std::vector<store::Policy> policies = catalogue.policies();
      std::ranges::sort(policies, std::greater(), &store::Policy::last_mount);
      if (!policies.empty()) mounted_rules_ = policy::decode_rules(policies.front().encoded_rules);
      for (const observe::RuleTotal& total : observe::rule_totals(catalogue)) {
        if (total.id != observe::kStageRule) hits_.push_back(total);
      }
      if (!json_) signals_ = observe::texts_of(observe::signals_of(catalogue));
    });
    if (failure) warnings_.push_back(fmt::format("rule hits are missing: {}", failure->what()));
  }

  void read_home_work(const store::Stage& stage) {
    try {
      home_work_ = stager::find_home_work(stage);
    } catch (const Error& error) {
      warnings_.push_back(fmt::format("the layer over $HOME could not be read: {}", error.what()));
    }
  }

  std::string list_home_work(Context& context, const ListingOptions& listing) const {
    std::vector<std::string> lines;
    for (const stager::HomeWork& work : home_work_)
      lines.push_back(
          fmt::format("  {}; get it out: {}\n", describe(work), way_out(context, context.stage().name(), work)));
    return cut_lines(lines, kMostRules, listing);
  }

  void print_json(const store::Stage& stage, const GitStatus& git) const {
    JsonWriter json = json_output();
    json.begin_object().field("name", stage.name());
    write_stage_keys(json, stage, workspace().changes, has_outside_changes());
    stager::write_base(json.key("base"), stage, base().get());
    git.write_json(json.field("mount_point", mount_point_).field("warnings", warnings_).key("git"));
    json.key("rules").begin_object();
    for (const observe::RuleTotal& hit : hits_) {
      observe::write_fields(json.key(hit.id).begin_object(JsonWriter::Layout::one_line), hit.counters);
      json.end_object();
    }
    write_changes(json.end_object().key("changes"), workspace().changes);
    write_home_work(json.key("home_work"), home_work_);
    if (outside() != nullptr) {
      json.key("outside_git_directory").begin_object().path("target", outside()->snapshot.workspace().root());
      write_changes(json.key("changes"), outside()->changes);
      json.end_object();
    }
    json.end_object();
  }

  std::string base_line(Context& context) const {
    const uint64_t behind = stager::commits_behind(context.stage(), *base()).value_or(0);
    const std::string lag =
        fmt::format(", {} behind the workspace ({} catches up)", count_of(behind, "commit"), context.command("sync"));
    return fmt::format("Pinned, with {}{}\n", describe_base(base()->info()), behind > 0 ? lag : "");
  }

  std::string list_signals(const ListingOptions& listing) const {
    std::vector<std::string> lines;
    lines.reserve(signals_.size());
    for (const std::string& signal : signals_) lines.push_back("  " + signal + "\n");
    return cut_lines(lines, kMostRules, listing);
  }

  void print_text(Context& context, const GitStatus& git) const {
    const bool color = context.wants_color(STDOUT_FILENO);
    const auto section = [&](Style style, const std::string& title, const std::string& lines) {
      if (!lines.empty()) print("\n" + styled(style, title, color) + "\n" + lines);
    };
    stager::Summary summary = stager::summarize(workspace().changes);
    if (outside() != nullptr) summary.in_git += stager::summarize(outside()->changes).total();
    summary.commits = git.commits();
    print(fmt::format("Stage {} of {}: {}\n", styled(Style::bold, context.stage().name(), color),
                      printable(context.workspace()), summary.total() == 0 ? "clean, no changes" : summary.text()));
    if (base()) print(base_line(context));
    const auto landed = stager::branch_landed_on(context.stage());
    if (landed) print(fmt::format("Its commits have landed on branch {}\n", printable(*landed)));
    if (mount_point_) print(fmt::format("Mounted at {}\n", printable(*mount_point_)));

    const ListingOptions listing{all_, color, context.prefix()};
    section(Style::bold, "Changes:", list_changes(workspace().changes, workspace().snapshot.workspace(), listing));
    section(Style::bold, "Git:", git.list_refs(listing));
    section(Style::bold, "Changed only in commits or the index:", git.list_paths(listing));
    for (const VolumeStatus& volume : volumes_) {
      const bool is_outside = &volume == outside();
      const ListingOptions options = is_outside ? ListingOptions{all_, color} : listing;
      const std::string place = is_outside ? " in " + printable(volume.snapshot.workspace().root()) : "";
      section(Style::red, "Conflicts" + place + ", which stop an apply:", list_conflicts(volume.changes, options));
      section(Style::magenta, "Guarded" + place + ", so applied only by name or with --include-guarded:",
              list_guarded(volume.changes, options) + (is_outside ? "" : git.list_guarded(options)));
    }
    section(Style::yellow,
            fmt::format("Changed under $HOME, so never applied ({} has more):", context.command("status --home")),
            list_home_work(context, listing));
    section(Style::bold, fmt::format("Under a rule ({} has more):", context.command("report")), list_signals(listing));
    if (summary.total() == 0) {
      flush_results();
      return context.tell_of_other_stages();
    }
    if (summary.total() == summary.ignored) {
      return print(
          fmt::format("\nOnly ignored files are left. Keep them here, or drop them: {}\n", context.command("discard")));
    }
    if (landed) {
      return print(fmt::format("\nNext: {} for what is uncommitted, or {}\n", context.command("land -m MESSAGE"),
                               context.command_start() + "rm " + context.stage().name()));
    }
    const std::string commits = summary.commits == 0 ? "" : " and " + context.command("diff --commits");
    print(fmt::format("\nNext: {}{}, then {} or {}\n", context.command("diff"), commits,
                      base() && summary.commits > 0 ? context.command("land") + ", " + context.command("apply --rebase")
                                                    : context.command("apply"),
                      context.command("discard")));
  }

  bool all_ = false;
  bool json_ = false;
  bool home_ = false;
  std::vector<stager::HomeWork> home_work_;
  std::list<VolumeStatus> volumes_;
  std::optional<std::string> mount_point_;
  policy::Rules mounted_rules_;  // of the latest mount; today's if there was none
  std::optional<GitStatus> git_;
  std::vector<observe::RuleTotal> hits_;
  std::vector<std::string> signals_;
  std::vector<std::string> warnings_;
};

const Registration<Status> status_verb("status", Group::review, "List the changes, conflicts and rule hits");

}  // namespace
}  // namespace stage::cli
