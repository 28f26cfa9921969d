#include "stager/apply/plan/git_unit.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "layer/compare.h"
#include "stager/apply/plan/resolve.h"
#include "stager/git/index.h"
#include "stager/git/refs.h"

namespace stage::stager {
namespace {

// HEAD, the index, and the state of a merge or rebase.
bool belongs_to_checkout(std::string_view name) {
  const std::string_view first = name.substr(0, name.find('/'));
  const bool in_capitals = !first.empty() && first[0] >= 'A' && first[0] <= 'Z';
  return in_capitals || first == "index" || first.starts_with("sharedindex.") || first.starts_with("rebase-") ||
         first == "sequencer" || name == "logs/HEAD";
}

// Files that list packs, and so must agree with them.
bool describes_packs(std::string_view name) {
  return name == "objects/info/packs" || name.starts_with("objects/pack/multi-pack-index");
}

std::string_view last_line(std::string_view text) {
  return text.substr(text.rfind('\n', text.size() - std::min<size_t>(text.size(), 2)) + 1);
}

// One git directory. Each file first goes to the side that changed it, or to the user if both did; then each ref is
// put right, since its value can lie in either of two files.
class Unit {
 public:
  Unit(Targets& targets, const std::string& directory, std::vector<Target*> members, std::vector<std::string>& notes)
      : targets_(targets),
        snapshot_(targets.snapshot()),
        directory_(directory),
        members_(std::move(members)),
        notes_(notes),
        refs_(snapshot_, directory) {}

  void resolve() {
    std::vector<std::string_view> paths;
    for (const Target* member : members_) paths.push_back(member->path);
    for (std::string& name : refs_.candidates(paths)) {
      const Ref ref = refs_.compare(name);
      if (ref.diverged()) set_aside_.insert(name);
      moved_.emplace(std::move(name), ref);
    }
    resolve_files();
    for (const std::string& checkout : checkouts()) resolve_checkout(checkout);
    if (user_was_active_) require_no_reftable();
    resolve_objects();
    resolve_refs();
  }

 private:
  std::string_view name_in(const Target& target) const { return relative_to(target.path, directory_); }
  Target* find(std::string_view name) const { return targets_.find(join(directory_, name)); }

  static void leave_to_user(Target* start) {
    if (start == nullptr) return;
    spread({start}, &Target::needed_by, [&](Target& target) {
      const bool had_draft = target.draft.has_value();
      target.draft.reset();
      target.conflict.clear();
      return had_draft || &target == start;
    });
  }

  void resolve_files() {
    std::vector<Target*> users;
    for (Target* member : members_) {
      if (is_git_index(targets_.volume(), member->path)) {
        const IndexChange change = compare_index(refs_.file(name_in(*member)));
        if (change.in_stage && !change.in_workspace) take_staged(*member, targets_);
      } else {
        stager::resolve(*member, targets_, OnConflict::stop);
      }
      if (!member->conflict.empty() || std::exchange(member->merged, false)) users.push_back(member);
    }
    for (Target* member : users) leave_to_user(member);
    user_was_active_ = !users.empty();
  }

  // The main one is "", and a linked one "worktrees/NAME".
  std::set<std::string> checkouts() const {
    std::set<std::string> found{""};
    for (const Target* member : members_) {
      const std::vector<Name> names = components_of(name_in(*member));
      if (names.size() > 2 && names[0] == "worktrees") found.insert(join(names[0], names[1]));
    }
    return found;
  }

  bool both_moved_head(const std::string& checkout) const {
    const GitFile log = refs_.file(join(checkout, "logs/HEAD"));
    const auto old = log.in_base();
    const auto moved = [&](const std::optional<std::string>& now) { return now && last_line(*now) != last_line(*old); };
    return old && moved(log.in_stage()) && moved(log.in_workspace());
  }

  void resolve_checkout(const std::string& checkout) {
    const std::string name = join(checkout, "HEAD");
    const GitFile file = refs_.file(name);
    const RefValue users = parse_ref(file.in_workspace());
    const Ref head = file.is_staged() ? refs_.compare(name) : Ref{users, users, users};
    const IndexChange index = compare_index(refs_.file(join(checkout, "index")));
    const bool branch_diverged =
        set_aside_.contains(branch_in(head.user)) || set_aside_.contains(branch_in(head.stage));
    if (!branch_diverged && !head.diverged() && !(index.in_stage && index.in_workspace) && !both_moved_head(checkout)) {
      return;
    }
    user_was_active_ = true;
    for (Target* member : members_) {
      const std::string_view path = name_in(*member);
      if (is_within(path, checkout) && belongs_to_checkout(relative_to(path, checkout))) leave_to_user(member);
    }
    // A branch cannot move under an index that stays.
    const auto branch = moved_.find(branch_in(head.user));
    if (branch != moved_.end() && branch->second.stage_moved()) set_aside_.insert(branch->first);
    if (head.stage_moved() && head.stage && branch_in(head.stage).empty()) set_aside("HEAD", *head.stage);
    if (index.in_stage || head.stage_moved()) {
      notes_.push_back(fmt::format("git was used in the workspace too, so its HEAD and index in {} stay as they are",
                                   printable(shown_path({targets_.volume(), join(directory_, checkout)}))));
    }
  }

  // Its tables hold all refs together. To keep the user's would strand the stage's commits, and a mixture of both
  // sides' files would list tables that are gone.
  void require_no_reftable() const {
    const auto lists_tables = [](const Target* member) { return member->path.ends_with("reftable/tables.list"); };
    if (std::ranges::none_of(members_, lists_tables)) return;
    const std::string shown = shown_path({targets_.volume(), directory_});
    throw Error(fmt::format("git was used in both the stage and the workspace, and the refs of {} are in a reftable, "
                            "which cannot be merged; nothing was applied",
                            printable(shown)),
                fmt::format("mount the stage, and take its commits: git fetch VIEW 'refs/heads/*:refs/stage/{}/*'\n"
                            "then discard {} and apply again",
                            snapshot_.stage().name(), printable(shown)),
                ExitCode::conflict);
  }

  // The stage's repack knew nothing of what the user has done since, which may need objects that it dropped.
  void resolve_objects() {
    std::vector<Target*> risky;
    for (Target* member : members_) {
      const std::string_view name = name_in(*member);
      if (is_within(name, "objects") && (member->record == nullptr || describes_packs(name))) risky.push_back(member);
    }
    if (risky.empty()) return;
    const Time since = oldest_change(snapshot_, directory_).value_or(Time{});
    if (!user_was_active_ && set_aside_.empty() && !git_was_used_since(snapshot_.workspace(), directory_, since))
      return;
    for (Target* member : risky) leave_to_user(member);
  }

  std::optional<std::string> planned_bytes(const std::string& name) const {
    const Target* target = find(name);
    if (target == nullptr || !target->draft) return refs_.file(name).in_workspace();
    return target->draft->source.bytes ? target->draft->source.bytes : refs_.file(name).in_stage();
  }

  void resolve_refs() {
    for (const auto& [name, ref] : moved_) {
      if (!set_aside_.contains(name)) continue;
      leave_to_user(find(name));
      leave_to_user(find("logs/" + name));
    }
    std::string packed = planned_bytes("packed-refs").value_or("");
    const PackedRefs packed_values = parse_packed_refs(packed);
    for (const auto& [name, ref] : moved_) {
      bool is_set_aside = set_aside_.contains(name);
      const RefValue& wanted = ref.stage_moved() && !is_set_aside ? ref.stage : ref.user;
      RefValue planned = parse_ref(planned_bytes(name));
      const bool is_loose = planned.has_value();
      if (!planned && packed_values.contains(name)) planned = packed_values.at(name);
      if (planned != wanted && wanted) {
        is_set_aside |= !write(name, *wanted + "\n") && ref.stage_moved();
      } else if (planned != wanted) {
        if (is_loose) remove(name);
        if (packed_values.contains(name)) write("packed-refs", packed = without_packed_ref(packed, name));
      }
      if (is_set_aside && ref.stage) set_aside(name, *ref.stage);
    }
  }

  void set_aside(const std::string& name, const std::string& value) {
    const std::string home = fmt::format("refs/stage/{}/{}", snapshot_.stage().name(), short_ref_name(name));
    const auto suffixed = [&](const std::string& commit) {
      return fmt::format("{}-{:08x}", home, hash64(commit) & 0xffffffff);
    };
    const RefValue earlier = refs_.users(home);
    if (earlier && refs_.commits().count(*earlier, {value}) != 0) write(suffixed(*earlier), *earlier + "\n");
    std::string written = home;
    if (!write(written, value + "\n") && !write(written = suffixed(value), value + "\n")) {
      throw Error(fmt::format("another ref is in the way of {}; nothing was applied", printable(home)),
                  "rename or delete it, then apply again", ExitCode::conflict);
    }
    // Older stashes live only in the log.
    if (const auto log = refs_.file("logs/" + name).in_stage(); log && name == "refs/stash") {
      write("logs/" + written, refs_.file("logs/" + written).in_workspace().value_or("") + *log);
    }
    notes_.push_back(fmt::format("{} stays where the workspace has it; the stage's commits are at {}",
                                 printable(short_ref_name(name)), printable(written)));
  }

  Target& select(const std::string& path) {
    Target* target = targets_.find(path);
    if (target == nullptr) target = &targets_.add(path);
    target->selected |= target->change == nullptr;
    return *target;
  }

  bool provide_directory(const std::string& path) {
    if (path == directory_) return true;
    if (!provide_directory(std::string(parent_of(path)))) return false;
    Target& target = select(path);
    if (target.draft && target.draft->move.after) return target.draft->move.after->is_directory();
    if (target.had_directory()) {
      leave_to_user(&target);
      return true;
    }
    if (target.present && !target.draft) return false;
    const Place place = targets_.place(target);
    target.draft = Draft{{place, std::nullopt, Image{*snapshot_.workspace().stat(directory_)}}};
    if (target.present) target.draft->move.before = Image{*target.present};
    target.draft->move.after->version.attributes.mtime = Time::now();
    return target.selected;
  }

  // False if the user has a ref where this one needs a directory, or the other way round.
  bool write(const std::string& name, std::string bytes) {
    const std::string path = join(directory_, name);
    if (!provide_directory(std::string(parent_of(path)))) return false;
    Target& target = select(path);
    if (!target.selected || (target.had_directory() && !target.draft)) return false;
    take_bytes(target, targets_, std::move(bytes));
    return true;
  }

  void remove(const std::string& name) {
    Target& target = select(join(directory_, name));
    target.draft.reset();
    if (target.present) target.draft = Draft{{targets_.place(target), Image{*target.present}}};
  }

  Targets& targets_;
  const layer::Snapshot& snapshot_;
  const std::string& directory_;
  std::vector<Target*> members_;
  std::vector<std::string>& notes_;
  Refs refs_;
  std::map<std::string, Ref> moved_;  // or only packed
  std::set<std::string> set_aside_;   // the refs that stay the user's, though the stage has moved them
  bool user_was_active_ = false;
};

}  // namespace

void resolve_git_units(Targets& targets, std::vector<std::string>& notes) {
  std::map<std::string, std::vector<Target*>> units;
  for (Target* target : targets.all()) {
    if (target->selected && is_in_git_unit(*target, targets.snapshot())) {
      units[*git_directory_of(targets.snapshot(), target->path)].push_back(target);
    }
  }
  for (auto& [directory, members] : units) Unit(targets, directory, std::move(members), notes).resolve();
}

bool is_in_git_unit(const Target& target, const layer::Snapshot& snapshot) {
  const auto directory = target.change->guarded ? std::nullopt : git_directory_of(snapshot, target.path);
  if (!directory || !snapshot.workspace().directory(*directory)) return false;
  const layer::Record* staged = snapshot.state().find(*directory);
  if (staged != nullptr ? !staged->is_directory() : !shows_workspace(snapshot.state(), *directory)) return false;
  const std::string_view inside = relative_to(target.path, *directory);
  return inside != "config" && !is_within(inside, "hooks");
}

}  // namespace stage::stager
