#include "stager/land/staged_checkout.h"

#include <fmt/core.h>

#include "base/text.h"
#include "data/pinned_base.h"
#include "stager/git/binary.h"

namespace stage::stager {

StagedCheckout::StagedCheckout(Snapshots& snapshots, const Roots& roots)
    : StagedCheckout(snapshots, roots, git_home_of(roots.stage()), "") {}

StagedCheckout::StagedCheckout(Snapshots& snapshots, const Roots& roots, GitHome home, std::string top)
    : snapshots_(snapshots),
      roots_(roots),
      home_(std::move(home)),
      top_(std::move(top)),
      repository_(snapshots[home_.directory.volume], home_.directory.path),
      git_(repository_.objects()),
      objects_(join(git_.line({"rev-parse", "--absolute-git-dir"}), "objects")) {
  if (!roots.stat(inside(home_.directory, home_.head()))) return;
  users_.emplace(roots, home_);
  if (is_pinned()) repository_.borrow_objects(normalize(users_->path_of("")));
}

bool StagedCheckout::is_pinned() const {
  return work_tree().workspace().pinned() != nullptr;
}

std::unique_ptr<StagedCheckout> StagedCheckout::submodule(const std::string& path) const {
  constexpr std::string_view kLink = "gitdir: ";
  const SideFiles view(work_tree(), GitSide::stage);
  const std::string top = join(top_, path);
  std::optional<Place> place = Place{store::Volume::workspace, join(top, ".git")};
  if (!view.is_directory(place->path)) {
    const std::string link = *parse_ref(view.text(place->path));
    if (!link.starts_with(kLink)) return nullptr;
    const std::string target = link.substr(kLink.size());
    const std::string from = join(roots_.stage().workspace(), top);
    place = place_of(roots_.stage(), normalize(target.starts_with('/') ? target : join(from, target)));
  }
  // The `.git` file may be staged, and so may point anywhere. Accept only a real git directory that the stage covers.
  if (!place || *place == home_.directory) return nullptr;
  const layer::Snapshot& snapshot = snapshots_[place->volume];
  const SideFiles files(snapshot, GitSide::stage);
  const std::string head = join(place->path, "HEAD");
  if (git_directory_of(snapshot, head) != place->path || !files.has(head)) return nullptr;
  return std::unique_ptr<StagedCheckout>(new StagedCheckout(snapshots_, roots_, {*place, ""}, top));
}

CheckoutHead StagedCheckout::head() {
  const RefMap& refs = repository_.refs(GitSide::stage);
  const auto found = refs.find(home_.head());
  CheckoutHead head{found == refs.end() ? "" : branch_in(found->second), resolve_ref(refs, home_.head())};
  if (found == refs.end() || (head.commit && existing_objects(git_, {*head.commit}).empty())) {
    throw Error(
        fmt::format("the stage's {} names no commit", printable(shown_path(inside(home_.directory, home_.head())))),
        "repair it in the stage, where git fsck names what is missing");
  }
  return head;
}

// For a live stage, HEAD's old reflog is asked first. The branch that the stage started on cannot tell: once the view
// has switched away, that branch follows the workspace.
RefValue StagedCheckout::start() {
  if (const auto base = top_.empty() ? work_tree().workspace().pinned() : nullptr) {
    return base->info().commit.empty() ? RefValue() : base->info().commit;
  }
  if (!is_pinned()) {
    const GitFile log(repository_.snapshot(), join(home_.directory.path, join(home_.checkout, "logs/HEAD")));
    RefValue logged = last_logged(log.in_base().value_or(""));
    if (logged && !existing_objects(git_, {*logged}).empty()) return logged;
  }
  const RefValue start = repository_.can_read_base() ? resolve_ref(repository_.refs(GitSide::base), home_.head())
                         : users_                    ? users_->head().commit
                                                     : std::nullopt;
  return existing_objects(git_, ids_of(start)).empty() ? std::nullopt : start;
}

std::vector<Commit> StagedCheckout::own_commits() {
  return commits_between(git_, ids_of(start()), ids_of(head().commit));
}

bool StagedCheckout::has_made_branch(const std::string& name) {
  const auto base = work_tree().workspace().pinned();
  if (base && name == "refs/heads/" + base->info().branch) return true;
  return repository_.can_read_base() && !repository_.refs(GitSide::base).contains(name);
}

RefMap StagedCheckout::moved_refs() {
  const RefMap& staged = repository_.refs(GitSide::stage);
  const RefMap& old = repository_.can_read_base() ? repository_.refs(GitSide::base)
                      : users_                    ? users_->refs()
                                                  : RefMap();
  RefMap moved;
  for (const auto& [name, value] : staged) {
    const bool is_old = old.contains(name) && old.at(name) == value;
    if (!is_old && !(users_ && users_->value(name) == value)) moved.emplace(name, value);
  }
  for (const auto& [name, value] : old) {
    if (!staged.contains(name) && users_ && users_->value(name)) moved.emplace(name, "");
  }
  return moved;
}

std::optional<layer::Content> StagedCheckout::git_file(const std::string& name) const {
  return SideFiles(repository_.snapshot(), GitSide::stage).content(join(home_.directory.path, name));
}

void StagedCheckout::require_at_rest() const {
  const SideFiles view(repository_.snapshot(), GitSide::stage);
  const std::string operation = operation_under_way([&](const char* name) {
    // Until a live stage has changed its checkout, its view shows the user's merge or rebase, which does not count.
    const std::string path = join(home_.directory.path, join(home_.checkout, name));
    return view.has(path) && (is_pinned() || !view.is_unstaged(path));
  });
  if (operation.empty()) return;
  throw Error(fmt::format("{} is under way in the stage; nothing was changed", operation),
              "finish or abort it there, then try again", ExitCode::conflict);
}

void require_whole(Snapshots& snapshots, const store::Stage& stage) {
  for (const store::Volume volume : stage.applied_volumes()) {
    if (const auto& damage = snapshots[volume].damage()) throw Error(*damage, {}, ExitCode::error, EIO);
  }
}

}  // namespace stage::stager
