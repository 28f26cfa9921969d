#include "stager/pack/pack.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/temporary_directory.h"
#include "data/whole_content.h"
#include "policy/sources.h"
#include "stager/bundle/stored.h"
#include "stager/changes/home_work.h"
#include "stager/git/work_trees.h"
#include "stager/history/checkpoints.h"
#include "stager/pack/bundle_input.h"
#include "stager/pack/catalogue_rows.h"
#include "stager/pack/guarded.h"
#include "stager/pack/home_layer.h"
#include "stager/pack/moments.h"
#include "stager/pack/stream.h"
#include "stager/pack/view_export.h"

namespace stage::pack {
namespace {

using store::Volume;

// Makes a checkpoint if the stage is mounted, since its files could otherwise change while they are packed.
std::optional<uint32_t> freeze(const store::Stage& stage) {
  if (!exists(stage.control_socket())) return std::nullopt;
  const auto mark = stager::checkpoint_if_changed(stage, "pack");
  return mark ? std::optional(mark->id) : std::nullopt;
}

class Packer {
 public:
  Packer(const store::Stage& stage, const PackOptions& options, const Sink& sink)
      : stage_(stage),
        options_(options),
        mark_(freeze(stage)),
        present_(stage, mark_),
        catalogue_(stage),
        secrets_(secrets_in(Volume::workspace)),
        home_secrets_(secrets_in(Volume::home)),
        git_(stage, present_, secrets_),
        archive_(sink),
        views_(archive_, git_, secrets_, options.rules, options.includes_ignored) {}

  Summary run() {
    stager::require_whole(present_, stage_);
    archive_.add(std::string(kHeaderMember),
                 encode_header({stage_.name(), options_.task, Time::now().unix_ms(), git_.uses_sha256()}));
    add_checkpoints();
    views_.add(present_, git_.present(), std::nullopt);
    summary_.commits = git_.write_objects(archive_, views_.bases(), notes_);
    add_views();
    add_home();
    add_observations();
    add_bundles();
    add_notes();
    archive_.finish();
    warn_of_refusals();
    return std::move(summary_);
  }

 private:
  Secrets secrets_in(Volume volume) const {
    return options_.includes_secrets ? Secrets() : Secrets(stage_, volume, options_.rules);
  }

  void add_home() {
    if (!options_.includes_home) {
      for (const stager::HomeWork& work : stager::find_home_work(stage_))
        notes_.left_out.push_back({work.path, "it is in the layer over $HOME; pack with --include-home to take it"});
      return;
    }
    const auto store = [&](const layer::Content& content) { return views_.store(content); };
    const Entries entries = export_home(stage_, home_secrets_, store, notes_);
    Bases bases(1);
    bases[0].views.emplace_back().edits.insert(entries.begin(), entries.end());
    archive_.add(std::string(kHomeMember), encode_views(bases));
  }

  void add_checkpoints() {
    const layer::Snapshot& work_tree = present_[Volume::workspace];
    std::vector<layer::Mark> marks = work_tree.state().marks();
    std::erase_if(marks, [](const layer::Mark& mark) { return mark.kind == layer::MarkKind::internal; });
    stager::WorkTrees trees(work_tree.workspace());
    const auto skips = [&](const std::string& directory) {
      return !options_.includes_ignored && !stager::is_in_git(directory) && trees.ignores(directory, true);
    };
    for_each_moment(stage_, marks, skips, [&](const Moment& moment) { return add_checkpoint(moment); });
  }

  bool add_checkpoint(const Moment& moment) {
    const layer::Mark& mark = moment.mark;
    const GitMoment* git = nullptr;
    try {
      git = &git_.read(moment.snapshots);
    } catch (const Error& error) {
      // Git may be unreadable at a checkpoint, as in the middle of a command. Leave that one out, and pack the rest.
      notes_.left_out.push_back({"the checkpoint " + stager::ref_of(mark.id), error.what()});
      return true;
    }
    for (const stager::PathChange& change : git->committed) {
      const auto holds_it = [&](const std::string& directory) { return is_within(change.path, directory); };
      if (std::any_of(moment.skipped.begin(), moment.skipped.end(), holds_it)) return false;
    }
    try {
      views_.add(moment.snapshots, *git,
                 Checkpoint{mark.id, mark.kind == layer::MarkKind::run, mark.time.unix_ms(), mark.label});
    } catch (const Error& error) {
      if (error.cause() != ENOENT) throw;
      notes_.left_out.push_back({"the checkpoint " + stager::ref_of(mark.id), error.what()});
    }
    return true;
  }

  void add_views() {
    Bases& bases = views_.bases();
    size_t dropped = 0;
    for (; bases.size() > kMostBases; bases.erase(bases.begin())) dropped += bases.front().views.size();
    if (dropped > 0) {
      notes_.left_out.push_back(
          {count_of(dropped, "early checkpoint"), fmt::format("a pack has at most {} bases", kMostBases)});
    }
    archive_.add(std::string(kViewsMember), encode_views(bases));
    for (const Base& base : bases) summary_.checkpoints += base.views.size();
    --summary_.checkpoints;
    summary_.changes = count_changes(views_.entries());
    summary_.base = bases.back().commit;
  }

  // A tar header needs the member's size first, so the rows are written to a temporary file.
  void add_observations() {
    constexpr size_t kBuffered = 1 << 16;
    const TemporaryDirectory scratch;
    Fd file = open_at(AT_FDCWD, join(scratch.path(), "rows"), O_RDWR | O_CREAT | O_EXCL);
    std::string pending;
    ObservationEncoder encoder([&](std::string_view text) {
      pending += text;
      if (pending.size() > kBuffered) write_all(file.get(), std::exchange(pending, {}));
    });
    tell_observations(stage_, encoder);
    write_all(file.get(), pending);
    const layer::Content content = layer::whole_content(std::move(file));
    archive_.add(std::string(kObservationsMember), content.size, [&](const Sink& sink) { stream(content, sink); });
  }

  void add_bundles() {
    for (const store::Run& run : catalogue_.runs()) {
      ++summary_.runs;
      const auto draft = catalogue_.bundle(run.id);
      if (!draft) continue;  // The receiver reconstructs a bundle, as we would.
      add_refused_hosts(*draft, notes_.refused_hosts);
      std::string text = bundle::stored_bundle(stage_, catalogue_, run);
      if (const size_t size = text.size();
          secrets_.were_opened_in(run.mount_id) || home_secrets_.were_opened_in(run.mount_id)) {
        text = without_output(std::move(text));
        if (text.size() != size) {
          notes_.left_out.push_back(
              {"what " + run.id + " printed", "it opened a secret; pack with --include-secrets to take it"});
        }
      }
      archive_.add(bundle_member(run.id), text);
    }
  }

  void add_notes() {
    notes_.left_out.insert(notes_.left_out.end(), views_.left_out().begin(), views_.left_out().end());
    if (views_.ignored() > 0) {
      notes_.left_out.push_back(
          {count_of(views_.ignored(), "ignored file"), "pack with --include-ignored to take them"});
    }
    for (const policy::Rule& rule : options_.rules) {
      if (rule.rule_class == policy::Class::guard && !policy::is_default_guard(rule))
        notes_.guards.push_back(rule.pattern);
    }
    notes_.guarded = guarded_changes(stage_, options_.rules, mark_).paths;
    archive_.add(std::string(kNotesMember), encode_notes(notes_));
    summary_.left_out = notes_.left_out;
  }

  void warn_of_refusals() {
    if (archive_.plain_bytes() > Limits().bytes)
      summary_.warnings.push_back(
          fmt::format("it holds {}, so unpack will need --max-size", size_text(archive_.plain_bytes())));
    if (std::max<uint64_t>(archive_.members(), views_.entries().size()) > Limits().count)
      summary_.warnings.emplace_back("it holds so many files that unpack will need --max-count");
    for (const auto& [path, entry] : views_.entries()) {
      if (entry.type != Type::symlink || !leads_out(path, entry.target)) continue;
      summary_.warnings.push_back(fmt::format(
          "the symlink {} leads out of the workspace, so unpack will need --allow-outside-links", printable(path)));
      break;
    }
  }

  const store::Stage& stage_;
  const PackOptions& options_;
  const std::optional<uint32_t> mark_;
  stager::Snapshots present_;
  store::Catalogue catalogue_;
  const Secrets secrets_;
  const Secrets home_secrets_;
  GitExport git_;
  ArchiveWriter archive_;
  ViewExport views_;
  Notes notes_;
  Summary summary_;
};

}  // namespace

Summary write_pack(const store::Stage& stage, const PackOptions& options, const Sink& sink) {
  return Packer(stage, options, sink).run();
}

}  // namespace stage::pack
