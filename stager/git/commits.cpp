#include "stager/git/commits.h"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "base/error.h"
#include "base/temporary_directory.h"
#include "layer/compare.h"
#include "stager/git/libgit2.h"

namespace stage::stager {
namespace {

constexpr size_t kMostCommits = 20'000;

struct Commit {
  int64_t time = 0;
  std::vector<std::string> parents;
  bool shared = false;  // one of the others has it
};

Commit parse_commit(std::string_view text) {
  Commit commit;
  while (!text.empty() && text[0] != '\n') {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    if (line.starts_with("parent ")) commit.parents.emplace_back(line.substr(line.find(' ') + 1));
    if (const size_t at = line.rfind("> "); line.starts_with("committer ") && at != std::string_view::npos) {
      std::from_chars(line.data() + at + 2, line.data() + line.size(), commit.time);
    }
  }
  return commit;
}

}  // namespace

// libgit2 reads objects by their paths, so those that are staged get one in a temporary directory.
class Commits::Objects {
 public:
  Objects(const layer::Snapshot& snapshot, std::string objects) : snapshot_(snapshot), objects_(std::move(objects)) {
    const layer::Record* packs = snapshot.state().find(join(objects_, "pack"));
    if (const auto* entries = packs != nullptr ? snapshot.state().entries(packs->id) : nullptr) {
      for (const auto& [name, id] : *entries) {
        if (name.ends_with(".idx") || name.ends_with(".pack")) expose("pack/" + name);
      }
    }
    check_git(git().odb_open(out(odb_), staged_.path().c_str()), "read the staged commits");
    const std::string real = join(snapshot.workspace().root(), objects_);
    check_git(git().odb_add_disk_alternate(odb_.get(), real.c_str()), "read the commits in", real);
  }

  std::optional<Commit> read(const std::string& name) {
    git_oid id{};
    if (name.size() != GIT_OID_HEXSZ || git().oid_fromstr(&id, name.c_str()) != 0) return std::nullopt;
    expose(name.substr(0, 2) + "/" + name.substr(2));
    GitHandle<git_odb_object, &Libgit2::odb_object_free> object;
    if (git().odb_read(out(object), odb_.get(), &id) != 0) return std::nullopt;
    return parse_commit(
        {static_cast<const char*>(git().odb_object_data(object.get())), git().odb_object_size(object.get())});
  }

 private:
  void expose(const std::string& name) const {
    const layer::Record* record = snapshot_.state().find(join(objects_, name));
    const auto content = record != nullptr && record->is_file() ? staged_content(snapshot_, *record) : std::nullopt;
    const std::string path = join(staged_.path(), name);
    if (!content || exists(path)) return;
    make_directories(std::string(parent_of(path)));
    if (record->blob.is_file()) {
      check(symlink(snapshot_.data().path_of(record->blob).c_str(), path.c_str()), "create", path);
    } else {
      content->copy_to(open_at(AT_FDCWD, path, O_WRONLY | O_CREAT).get());
    }
  }

  const layer::Snapshot& snapshot_;
  std::string objects_;
  TemporaryDirectory staged_;
  GitHandle<git_odb, &Libgit2::odb_free> odb_;
};

Commits::Commits(const layer::Snapshot& snapshot, std::string directory)
    : snapshot_(snapshot), directory_(std::move(directory)) {}

Commits::~Commits() = default;

// Newest first, until only shared commits are left. Dates that run backwards can make the count too high, never zero.
std::optional<size_t> Commits::count(const std::string& tip, const std::vector<std::string>& others) {
  try {
    if (!objects_) objects_ = std::make_unique<Objects>(snapshot_, join(directory_, "objects"));
  } catch (const Error&) {
    return std::nullopt;
  }
  std::map<std::string, Commit> seen;
  std::set<std::tuple<int64_t, bool, std::string>> pending;
  size_t own_pending = 0;
  const auto reach = [&](const std::string& name, bool shared) {
    auto known = seen.find(name);
    if (known == seen.end()) {
      auto commit = objects_->read(name);
      if (!commit) return shared;
      known = seen.emplace(name, std::move(*commit)).first;
    } else if (known->second.shared || !shared) {
      return true;
    }
    known->second.shared = shared;
    pending.emplace(known->second.time, shared, name);
    own_pending += shared ? 0 : 1;
    return true;
  };

  for (const std::string& other : others) reach(other, true);
  if (!reach(tip, false)) return std::nullopt;
  while (own_pending > 0) {
    const auto [time, shared, name] = pending.extract(std::prev(pending.end())).value();
    own_pending -= shared ? 0 : 1;
    const Commit& commit = seen[name];
    for (const std::string& parent : commit.parents) {
      if (!reach(parent, commit.shared) || seen.size() > kMostCommits) return std::nullopt;
    }
  }
  return std::ranges::count_if(seen, [](const auto& entry) { return !entry.second.shared; });
}

}  // namespace stage::stager
