#include "stager/changes/overview.h"

#include <algorithm>
#include <set>

#include "base/codec.h"
#include "stager/changes/classifier.h"
#include "stager/changes/git_summary.h"
#include "stager/changes/outline.h"

namespace stage::stager {
namespace {

using Paths = std::set<std::string, std::less<>>;

void add_with_parents(Paths& paths, std::string_view path) {
  while (!path.empty() && paths.emplace(path).second) path = parent_of(path);
}

// The directories that hold something guarded. Finding them means looking at every name, so the result is cached for
// each outline and set of guards.
Paths guarded_directories(const store::Stage& stage, const Outline& outline, const policy::Rules& rules,
                          std::optional<uint32_t> mark) {
  std::string key = outline.identity();
  for (const policy::Rule& rule : rules) {
    if (rule.rule_class == policy::Class::guard) Encoder(key).text(rule.id + " " + rule.pattern);
  }
  Paths paths;
  if (const auto cached = store::read_cache(stage, "guarded", key)) {
    for (Decoder in(cached->value); !in.at_end();) paths.emplace(in.text());
    return paths;
  }
  const Overview whole(stage, store::Volume::workspace, rules, mark, Overview::Detail::whole);
  for (const Change& change : whole.changes()) {
    if (change.guarded) add_with_parents(paths, parent_of(change.path));
  }
  std::string bytes;
  for (const std::string& path : paths) Encoder(bytes).text(path);
  store::save_cache(stage, "guarded", key, bytes);
  return paths;
}

// Decides which directories may stay folded in a classified list: those that git ignores, unless they have been opened.
class FoldChoice {
 public:
  FoldChoice(const store::Stage& stage, uint32_t base) : workspace_(stage, store::Volume::workspace) {
    workspace_.use_base(base);
    trees_.emplace(workspace_);
  }

  void open_up_to(std::string_view path) { add_with_parents(open_, path); }
  void open_all_of(const std::string& path) {
    open_up_to(path);
    wholly_open_.insert(path);
  }

  bool may_stay_folded(const std::string& path) {
    for (std::string_view above = path; !above.empty(); above = parent_of(above)) {
      if (wholly_open_.contains(above)) return false;
    }
    return !open_.contains(path) && trees_->ignores(path, true);
  }

 private:
  layer::Workspace workspace_;
  std::optional<WorkTrees> trees_;
  Paths open_;
  Paths wholly_open_;
};

}  // namespace

Overview::Overview(const store::Stage& stage, store::Volume volume, std::optional<uint32_t> mark) {
  const auto outline = Outline::read(stage, volume, mark);
  if (!outline || !take(*outline)) read_whole(stage, volume, mark);
}

Overview::Overview(const store::Stage& stage, store::Volume volume, const policy::Rules& rules,
                   std::optional<uint32_t> mark, Detail detail) {
  if (detail == Detail::folded && read_folded(stage, volume, rules, mark)) return;
  read_whole(stage, volume, mark);
  classify(changes_, *snapshot_, rules);
}

void Overview::read_whole(const store::Stage& stage, store::Volume volume, std::optional<uint32_t> mark) {
  snapshot_ = std::make_unique<layer::Snapshot>(stage, volume, mark);
  changes_ = find_real_changes(*snapshot_);
}

bool Overview::take(const Outline& outline) {
  snapshot_.reset(new layer::Snapshot(outline.snapshot()));  // NOLINT(modernize-make-unique): that would move it
  changes_ = find_real_changes(*snapshot_);
  size_t found = 0;
  for (Change& change : changes_) {
    const auto fold = change.record != nullptr ? outline.folds().find(change.record->id) : outline.folds().end();
    if (fold == outline.folds().end() || change.kind != Kind::added || change.present || change.record->origin)
      continue;
    change.folded = Contents{fold->second.entries, fold->second.leaves, fold->second.files};
    ++found;
  }
  return found == outline.folds().size();
}

bool Overview::read_folded(const store::Stage& stage, store::Volume volume, const policy::Rules& rules,
                           std::optional<uint32_t> mark) {
  auto outline = Outline::read(stage, volume, mark);
  if (!outline || !take(*outline)) return false;
  FoldChoice choice(stage, snapshot_->state().base());
  const auto may_stay_folded = [&](const std::string& path) { return choice.may_stay_folded(path); };
  const auto must_open = [&](const Change& change) { return change.folded && !may_stay_folded(change.path); };
  const std::string identity = outline->identity();
  const auto open_more = [&] {
    outline = Outline::read(stage, volume, mark, may_stay_folded);
    return outline && outline->identity() == identity && take(*outline);
  };
  if (std::ranges::any_of(changes_, must_open) && !open_more()) return false;
  if (outline->folds().empty()) {
    classify(changes_, *snapshot_, rules);
    return true;
  }
  for (const std::string& path : guarded_directories(stage, *outline, rules, mark)) choice.open_up_to(path);
  // A guarded symlink or setting may lead into a folded directory, and a symlink in there into another. So this repeats
  // until nothing more must be opened.
  for (;;) {
    if (std::ranges::none_of(changes_, must_open)) {
      Classifier classifier(*snapshot_, rules);
      classify(changes_, classifier);
      for (const auto& [path, cause] : classifier.followed()) choice.open_all_of(path);
      for (const Change& change : changes_) {
        if (change.folded && (change.guarded || !change.ignored)) choice.open_all_of(change.path);
      }
      if (std::ranges::none_of(changes_, must_open)) return true;
    }
    if (!open_more()) return false;
  }
}

bool Overview::is_folded(std::string_view path) const {
  for (; !path.empty(); path = parent_of(path)) {
    const auto found = std::ranges::lower_bound(changes_, path, std::less<>(), &Change::path);
    if (found != changes_.end() && found->path == path && found->folded) return true;
  }
  return false;
}

}  // namespace stage::stager
