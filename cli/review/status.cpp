#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/style.h"
#include "base/text.h"
#include "cli/apply/git_report.h"
#include "cli/json.h"
#include "cli/report/policy_flags.h"
#include "cli/review/review.h"
#include "cli/review/status_git.h"
#include "cli/review/status_home.h"
#include "cli/review/status_text.h"
#include "stager/changes/base_lag.h"
#include "stager/changes/changes_json.h"
#include "stager/changes/summary.h"
#include "stager/land/landed_work.h"
#include "stager/review/stage_status.h"
#include "stager/run/opening.h"

namespace stage::cli {
namespace {

using stager::VolumeStatus;

constexpr size_t kMostRules = 6;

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
    using Detail = stager::Overview::Detail;
    status_.emplace(stage, rules_in_force(context), all_ || json_ ? Detail::whole : Detail::folded, !json_);
    for (const VolumeStatus& volume : status_->volumes()) warn_of_damage(context, volume.snapshot);
    json_ ? print_json(stage) : print_text(context);
    for (const std::string& warning : status_->warnings()) say("warning: " + warning);
    if (status_->git().commits() > 0 && !status_->base() && !json_) tell_of_drift(context);
    return 0;
  }

 private:
  std::string list_home_work(Context& context, const ListingOptions& listing) const {
    std::vector<std::string> lines;
    for (const stager::HomeWork& work : status_->home_work())
      lines.push_back(
          fmt::format("  {}; get it out: {}\n", describe(work), way_out(context, context.stage().name(), work)));
    return cut_lines(lines, kMostRules, listing);
  }

  void print_json(const store::Stage& stage) const {
    JsonWriter json = json_output();
    json.begin_object().field("name", stage.name());
    write_stage_keys(json, stage, status_->workspace().changes,
                     status_->outside() != nullptr && !status_->outside()->changes.empty());
    stager::write_base(json.key("base"), stage, status_->base().get());
    write_git_status(
        status_->git(),
        json.field("mount_point", status_->mount_point()).field("warnings", status_->warnings()).key("git"));
    json.key("rules").begin_object();
    for (const observe::RuleTotal& hit : status_->hits()) {
      observe::write_fields(json.key(hit.id).begin_object(JsonWriter::Layout::one_line), hit.counters);
      json.end_object();
    }
    write_changes(json.end_object().key("changes"), status_->workspace().changes);
    write_home_work(json.key("home_work"), status_->home_work());
    if (status_->outside() != nullptr) {
      json.key("outside_git_directory").begin_object().path("target", status_->outside()->snapshot.workspace().root());
      write_changes(json.key("changes"), status_->outside()->changes);
      json.end_object();
    }
    json.end_object();
  }

  std::string base_line(Context& context) const {
    const uint64_t behind = stager::commits_behind(context.stage(), *status_->base()).value_or(0);
    const std::string lag =
        fmt::format(", {} behind the workspace ({} catches up)", count_of(behind, "commit"), context.command("sync"));
    return fmt::format("Pinned, with {}{}\n", run::describe_base(status_->base()->info()), behind > 0 ? lag : "");
  }

  std::string list_signals(const ListingOptions& listing) const {
    std::vector<std::string> lines;
    lines.reserve(status_->signals().size());
    for (const std::string& signal : status_->signals()) lines.push_back("  " + signal + "\n");
    return cut_lines(lines, kMostRules, listing);
  }

  void print_text(Context& context) const {
    const bool color = context.wants_color(STDOUT_FILENO);
    const auto section = [&](Style style, const std::string& title, const std::string& lines) {
      if (!lines.empty()) print("\n" + styled(style, title, color) + "\n" + lines);
    };
    stager::Summary summary = stager::summarize(status_->workspace().changes);
    if (status_->outside() != nullptr) summary.in_git += stager::summarize(status_->outside()->changes).total();
    summary.commits = status_->git().commits();
    print(fmt::format("Stage {} of {}: {}\n", styled(Style::bold, context.stage().name(), color),
                      printable(context.workspace()), summary.total() == 0 ? "clean, no changes" : summary.text()));
    if (status_->base()) print(base_line(context));
    const auto landed = stager::branch_landed_on(context.stage());
    if (landed) print(fmt::format("Its commits have landed on branch {}\n", printable(*landed)));
    if (status_->mount_point()) print(fmt::format("Mounted at {}\n", printable(*status_->mount_point())));

    const ListingOptions listing{all_, color, context.prefix()};
    section(Style::bold,
            "Changes:", list_changes(status_->workspace().changes, status_->workspace().snapshot.workspace(), listing));
    section(Style::bold, "Git:", list_git_refs(status_->git(), listing));
    section(Style::bold, "Changed only in commits or the index:", list_git_paths(status_->git(), listing));
    for (const VolumeStatus& volume : status_->volumes()) {
      const bool is_outside = &volume == status_->outside();
      const ListingOptions options = is_outside ? ListingOptions{all_, color} : listing;
      const std::string place = is_outside ? " in " + printable(volume.snapshot.workspace().root()) : "";
      section(Style::red, "Conflicts" + place + ", which stop an apply:", list_conflicts(volume.changes, options));
      section(Style::magenta, "Guarded" + place + ", so applied only by name or with --include-guarded:",
              list_guarded(volume.changes, options) + (is_outside ? "" : list_git_guarded(status_->git(), options)));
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
      return print(fmt::format("\nNext: {} if anything is uncommitted, else {}\n", context.command("land -m MESSAGE"),
                               context.command_start() + "rm " + context.stage().name()));
    }
    const std::string commits = summary.commits == 0 ? "" : " and " + context.command("diff --commits");
    print(fmt::format("\nNext: {}{}, then {} or {}\n", context.command("diff"), commits,
                      status_->base() && summary.commits > 0
                          ? context.command("land") + ", " + context.command("apply --rebase")
                          : context.command("apply"),
                      context.command("discard")));
  }

  bool all_ = false;
  bool json_ = false;
  bool home_ = false;
  std::optional<stager::StageStatus> status_;
};

const Registration<Status> status_verb("status", Group::review, "List the changes, conflicts and rule hits");

}  // namespace
}  // namespace stage::cli
