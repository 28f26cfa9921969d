#include "stager/history/home_layer.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "control/editor.h"
#include "data/area.h"
#include "home/rescue.h"
#include "home/sharing.h"
#include "layer/compare.h"
#include "layer/database_files.h"
#include "stager/changes/home_work.h"
#include "stager/changes/selection.h"
#include "stager/history/view_edit.h"

namespace stage::stager {
namespace {

using store::Volume;

// The path relative to $HOME. Returns nothing if it lies outside, or the stage has no home layer.
std::optional<std::string> path_in_home(const store::Stage& stage, const std::string& path) {
  const auto root = stage.exists() ? stage.root(Volume::home) : std::nullopt;
  return root && exists(*root) && is_within(path, *root) ? std::optional(std::string(relative_to(path, *root)))
                                                         : std::nullopt;
}

void drop(const layer::Snapshot& home, const std::function<bool(const std::string&)>& goes) {
  control::Editor(home.stage()).edit(Volume::home, [&](const layer::State& present) {
    ViewEdit edit(present, home.workspace(), home.data());
    std::vector<std::string> paths;
    for (const auto& [path, slot] : edit.view().paths()) {
      if (goes(path)) paths.push_back(path);
    }
    for (const std::string& path : paths) edit.view().follow(path);
    return edit.finish();
  });
}

// Copies changes of the home layer into another workspace's stage, which has a data store of its own.
class HomeChangeCopier {
 public:
  HomeChangeCopier(const layer::Snapshot& home, std::string top, const layer::Snapshot& target, ViewEdit& edit,
                   layer::Area& area)
      : home_(home), top_(std::move(top)), target_(target), view_(edit.view()), area_(area) {}

  void copy(const Change& change) {
    if (change.kind == Kind::renamed && is_inside(change.old_path)) take_base(change.old_path, change.old_base);
    if (!is_inside(change.path)) return;
    const bool is_directory = change.record != nullptr && change.record->is_directory();
    if (is_directory && layer::is_directory(change.present)) return;
    const std::string path(relative_to(change.path, top_));
    if (const layer::Record* there = view_.record_at(path); there != nullptr && !is_no_op(path, *there)) {
      if (is_same(change, *there)) return;  // An earlier attempt copied it, and was then interrupted.
      throw Error(fmt::format("stage '{}' has changed {} both in its layer over $HOME and in that workspace",
                              target_.stage().name(), printable(join(target_.stage().workspace(), path))),
                  fmt::format("apply or discard the latter first: stage -C {} -s {} status",
                              shell_quoted(target_.stage().workspace()), target_.stage().name()));
    }
    take_base(change.path, change.base);
    if (change.record != nullptr) view_.show(path, copy_of(change));
  }

 private:
  bool is_inside(const std::string& path) const { return path != top_ && is_within(path, top_); }

  bool is_no_op(const std::string& path, const layer::Record& record) const {
    return record.is_directory() ? record.borrows() : only_follows(view_, path);
  }

  bool is_same(const Change& change, const layer::Record& there) const {
    if (change.record == nullptr || change.attributes.mode != there.attributes.mode) return false;
    if (!there.is_file()) return change.record->target == there.target;
    return layer::same_bytes(layer::staged_content(home_, *change.record), layer::staged_content(target_, there));
  }

  void take_base(const std::string& path_in_home, const layer::Base* base) {
    const std::string path(relative_to(path_in_home, top_));
    if (base == nullptr || (view_.record_at(path) != nullptr && !is_no_op(path, *view_.record_at(path)))) return;
    layer::Base copy = *base;
    const auto text = layer::kept_text(home_, *base);
    copy.text = text ? std::optional(area_.store(*text)) : std::nullopt;
    if (const auto now = target_.workspace().stat(path)) copy.version.identity.device = now->identity.device;
    view_.hide(path);
    view_.set_base(path, copy);
  }

  layer::Record copy_of(const Change& change) {
    layer::Record record{.id = view_.new_id(),
                         .attributes = change.attributes,
                         .target = change.record->target,
                         .xattrs = home_.xattrs(*change.record)};
    record.attributes.links = 1;
    if (!record.is_file()) return record;
    const auto content = home_.content(*change.record);
    if (!content)
      throw Error(fmt::format("the contents of ~/{} are gone from the home directory", printable(change.path)));
    return with_content(std::move(record), area_.store(*content));
  }

  const layer::Snapshot& home_;
  const std::string top_;
  const layer::Snapshot& target_;
  layer::WantedView& view_;
  layer::Area& area_;
};

}  // namespace

size_t discard_in_home(const store::Stage& stage, const std::vector<std::string>& paths) {
  Selection selection(paths);
  if (!stage.exists() || !stage.root(Volume::home)) {
    selection.require_matches();
    return 0;
  }
  if (const control::Editor editor(stage); !editor.is_mounted()) home::rescue(stage);
  const home::Sharing sharing = home::shared_so_far(stage);
  const layer::Snapshot home(stage, Volume::home);
  const auto stays = [&](const std::string& path) {
    const layer::Record* record = home.state().find(path);
    return record != nullptr && record->is_file() && !record->borrows() &&
           sharing.kind_of(path, false) != home::Sharing::Kind::none;
  };
  size_t count = 0;
  std::set<std::string> other_names;
  for (const Change& change : find_home_changes(home)) {
    if (!selection.covers(change) || stays(change.path)) continue;
    count += change.is_directory() ? 0 : 1;
    if (change.kind == Kind::renamed) other_names.insert({change.path, change.old_path});
    if (const std::string database(layer::database_of(change.path).value_or(change.path));
        !change.is_directory() && has_database(home, database)) {
      other_names.insert(database);
      for (std::string& sidecar : layer::sidecars_of(database)) other_names.insert(std::move(sidecar));
    }
  }
  selection.require_matches();
  drop(home,
       [&](const std::string& path) { return (selection.covers(path) || other_names.contains(path)) && !stays(path); });
  return count;
}

bool has_directory_in_home(const store::Stage& stage, const std::string& path) {
  const auto inner = path_in_home(stage, path);
  if (!inner) return false;
  const layer::Snapshot home(stage, Volume::home);
  const layer::Record* record = home.state().find(*inner);
  return record != nullptr && record->is_directory();
}

size_t move_out_of_home(const store::Stage& stage, const store::Stage& other) {
  const auto top = path_in_home(stage, other.workspace());
  if (!top || control::Editor(stage).is_mounted()) return 0;
  const layer::Snapshot home(stage, Volume::home);
  Changes changes = find_home_changes(home);
  std::erase_if(changes, [&](const Change& change) {
    return !is_within(change.path, *top) && (change.kind != Kind::renamed || !is_within(change.old_path, *top));
  });
  if (changes.empty()) return 0;
  const layer::Snapshot target(other);
  if (target.workspace().pinned()) {
    throw Error(fmt::format("stage '{}' of {} is pinned, so it cannot take over what was changed there through $HOME",
                            other.name(), printable(other.workspace())),
                "land and remove that stage first");
  }
  layer::Area area(target.data());
  control::Editor(other).edit(Volume::workspace, [&](const layer::State& present) {
    ViewEdit edit(present, target.workspace(), target.data());
    HomeChangeCopier copier(home, *top, target, edit, area);
    for (const Change& change : changes) copier.copy(change);
    area.sync();
    return edit.finish();
  });
  drop(home, [&](const std::string& path) { return is_within(path, *top); });
  return std::ranges::count_if(changes, [](const Change& change) { return !change.is_directory(); });
}

}  // namespace stage::stager
