#include "stager/pack/unpack.h"

#include <fmt/core.h>

#include <cstdio>
#include <list>
#include <utility>

#include "base/fault.h"
#include "journal/journal_format.h"
#include "policy/kept_guards.h"
#include "policy/sources.h"
#include "stager/git/work_trees.h"
#include "stager/history/remove.h"
#include "stager/history/reviewed.h"
#include "stager/pack/catalogue_rows.h"
#include "stager/pack/home_layer.h"
#include "stager/pack/links.h"
#include "stager/run/throwaway.h"

namespace stage::pack {
namespace {

using store::Volume;

[[noreturn]] void throw_taken(const store::Stage& stage) {
  throw Error(fmt::format("there is already a stage named '{}'; nothing was made", stage.name()),
              "give the new one another name with -s NAME, or a fresh one with --new");
}

// Returns the new stage's guards. The receiver's defaults always apply, and the sender's patterns can only add to them.
policy::Rules guards_of(const Notes& notes) {
  constexpr size_t kMostGuards = 20'000;
  if (notes.guards.size() > kMostGuards) refuse(fmt::format("has more than {} guard rules", with_commas(kMostGuards)));
  MountRow named;
  policy::Rules defaults;
  policy::add_defaults(defaults);
  for (const policy::Rule& rule : defaults) {
    if (rule.rule_class == policy::Class::guard) named.rules.push_back({"guard", rule.pattern, rule.source});
  }
  for (const std::string& pattern : notes.guards) named.rules.push_back({"guard", pattern, "the pack"});
  return rules_of(named);
}

// Writes the bases, the data and the journals of a new, empty stage that nothing else is using.
class StageWriter {
 public:
  StageWriter(const store::Stage& stage, const Arrival& arrival)
      : stage_(stage), arrival_(arrival), data_(stage), lease_(data_.lease()), area_(data_), files_(arrival, area_) {}

  void write(Unpacked& unpacked) {
    for (const Base& base : arrival_.contents.bases) add_base(base, unpacked);
    if (const Bases& home = arrival_.contents.home; !home.empty()) add_home(home[0].views[0], unpacked);
    area_.sync();
    for (auto& [volume, journal] : journals_) {
      layer::frame_sync_mark(0, journal.bytes);
      replace_file(stage_.journal(volume), journal.bytes);
    }
    for (const auto& draft : drafts_) draft->keep();
  }

 private:
  struct Journal {
    layer::State state;
    std::string bytes = layer::journal_header();

    void add(layer::Transaction steps) {
      if (steps.empty()) return;
      layer::frame_steps(steps, bytes);
      state.consume(steps);
    }
  };

  struct Side {
    Side(const store::Stage& stage, Volume volume, uint32_t id, const Base& base, StoredFiles& files,
         std::optional<std::string> git_directory)
        : lower(stage, volume, layer::State(), std::make_shared<const layer::PinnedBase>(stage, volume, id)),
          holds_git(git_directory.has_value()),
          views(lower, base, files, std::move(git_directory)) {}

    layer::Snapshot lower;
    bool holds_git;
    ViewImport views;
  };

  void add_base(const Base& base, Unpacked& unpacked) {
    stager::BaseDraft& draft = *drafts_.emplace_back(import_base(stage_, base, arrival_, unpacked.differing));
    if (!draft.tree(Volume::git).empty())
      stage_.set_root(Volume::git, stager::common_git_directory(stage_.workspace()).value());
    const layer::PinnedRepository* top = nullptr;
    for (const layer::PinnedRepository& repository : draft.info().repositories) {
      if (repository.work_tree.empty()) top = &repository;
    }
    std::list<Side> sides;
    std::optional<GitStaging> git;
    for (const Volume volume : stage_.applied_volumes()) {
      const bool holds_git = top != nullptr && top->is_in_git_volume == (volume == Volume::git);
      sides.emplace_back(stage_, volume, draft.id(), base, files_,
                         holds_git ? std::optional(top->directory) : std::nullopt);
      if (holds_git) git.emplace(*top, sides.back().lower, arrival_.objects, area_);
    }

    Entries entries;
    GitStaging::Files git_files;
    for (const View& view : base.views) {
      view.apply_to(entries);
      if (view.git && git && (!base.commit.empty() || !view.git->tips().empty())) git_files = git->files_for(*view.git);
      for (Side& side : sides) add_view(side, view, entries, git_files);
    }
    unpacked.summary.changes = count_changes(entries);
    if (!git || &base != &arrival_.contents.bases.back()) return;
    for (const std::string& name : git->refused_refs())
      unpacked.summary.left_out.push_back({name, "a branch or tag of this repository leaves no room for that name"});
  }

  void add_home(const View& view, Unpacked& unpacked) {
    Entries entries;
    view.apply_to(entries);
    Notes notes;
    journals_[Volume::home].add(difference(layer::State(), import_home(stage_, std::move(entries), files_, notes)));
    unpacked.summary.left_out.insert(unpacked.summary.left_out.end(), notes.left_out.begin(), notes.left_out.end());
  }

  void add_view(Side& side, const View& view, const Entries& entries, const GitStaging::Files& git_files) {
    Journal& journal = journals_[side.lower.volume()];
    const uint32_t base = side.lower.workspace().pinned()->id();
    if (journal.state.base() == 0) journal.add({layer::SetBase{base}});
    if (journal.state.base() != base || !view.edits.empty() || view.git) {
      const layer::State next =
          side.views.next_state(journal.state, entries, side.holds_git ? git_files : GitStaging::Files());
      layer::Transaction steps = difference(journal.state, next);
      if (journal.state.base() != base) steps.insert(steps.begin(), layer::SetBase{base});
      journal.add(std::move(steps));
    }
    if (const auto& checkpoint = view.checkpoint) {
      const Time time{checkpoint->time_ms / 1000, static_cast<uint32_t>(checkpoint->time_ms % 1000 * 1'000'000)};
      const auto kind = checkpoint->ends_run ? layer::MarkKind::run : layer::MarkKind::checkpoint;
      // Rename a checkpoint labelled "reviewed". That label would override the REF `reviewed`, and `apply --at
      // reviewed` must take only what the receiver has read.
      const std::string label = checkpoint->label + (checkpoint->label == stager::kReviewedRef ? " by the sender" : "");
      journal.add({layer::AddMark{{checkpoint->id, kind, time, label}}});
    }
  }

  const store::Stage& stage_;
  const Arrival& arrival_;
  const layer::DataStore data_;
  const Fd lease_;
  layer::Area area_;
  StoredFiles files_;
  std::vector<std::unique_ptr<stager::BaseDraft>> drafts_;
  std::map<Volume, Journal> journals_;
};

// The stage is built under a temporary name, as a throwaway that gc removes if we are killed, and then renamed.
void make_stage(const Arrival& arrival, CatalogueDrafts& catalogues, const UnpackOptions& options, Unpacked& unpacked,
                run::Say say) {
  const policy::Rules guards = guards_of(arrival.contents.notes);
  run::Throwaway draft(run::unused_sibling(unpacked.stage, "unpacking"), std::nullopt, say);
  const store::Stage& stage = draft.stage();
  StageWriter(stage, arrival).write(unpacked);
  if (!options.allows_outside_links) require_inner_links(stage);
  catalogues.workspace.save(stage);
  catalogues.home.save(stage);
  policy::keep_guards(stage, guards);
  fault_point("unpacked");
  draft.keep();
  // Hold a lease during the rename. Otherwise gc could list the stages, miss this one under both names, and free its
  // data.
  Fd lease = layer::DataStore(stage).lease();
  if (rename(stage.directory().c_str(), unpacked.stage.directory().c_str()) == 0)
    return sync_directory(std::string(parent_of(stage.directory())));
  const int reason = errno;
  lease.reset();
  stager::remove_stage(stage);
  if (reason == EEXIST || reason == ENOTEMPTY) throw_taken(unpacked.stage);
  throw_system_error("create", unpacked.stage.directory(), reason);
}

store::Stage stage_named(const store::Stage& sibling, const std::string& name) {
  try {
    return sibling.sibling(name);
  } catch (const Error&) {
    refuse(fmt::format("names its stage '{}', which no stage can be called", name), "give it a name with -s NAME");
  }
}

}  // namespace

Unpacked unpack(int fd, const store::Stage& stage, const UnpackOptions& options, run::Say say) {
  if (!options.takes_packed_name && stage.exists()) throw_taken(stage);
  const TemporaryDirectory scratch;
  const auto spool =
      std::make_shared<const Fd>(open_at(AT_FDCWD, join(scratch.path(), "spool"), O_RDWR | O_CREAT | O_EXCL));
  CatalogueDrafts catalogues(run::unused_sibling(stage, "unpacking"));
  Contents contents = read_pack(fd, options.limits, catalogues, spool->get());
  if (!options.includes_home && !std::exchange(contents.home, {}).empty())
    contents.notes.left_out.push_back({"its layer over $HOME", "unpack with --include-home to take it"});
  if (!options.allows_outside_links) {
    require_inner_links(contents.bases);
    require_inner_links(contents.home);
  }
  for (const auto& [run, span] : contents.bundles)
    catalogues.workspace.add_bundle(run, layer::Content{spool, span.offset, span.size}.read_all());
  const GitImport objects(stage, contents, spool, options.limits, options.allows_outside_links);

  Unpacked unpacked{options.takes_packed_name ? stage_named(stage, contents.header.stage) : stage};
  if (unpacked.stage.exists()) throw_taken(unpacked.stage);
  Summary& summary = unpacked.summary;
  summary = {
      0, objects.commits(), 0, catalogues.workspace.runs(), contents.bases.back().commit, contents.notes.left_out};
  for (const Base& base : contents.bases) summary.checkpoints += base.views.size();
  --summary.checkpoints;
  make_stage({contents, spool, objects}, catalogues, options, unpacked, say);
  return unpacked;
}

}  // namespace stage::pack
