#include "stager/git/connectivity.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/temporary_directory.h"
#include "base/text.h"
#include "stager/git/binary.h"
#include "stager/git/file_kinds.h"
#include "stager/git/lfs_pointers.h"
#include "stager/git/lost_objects.h"
#include "stager/git/queries.h"

namespace stage::stager {
namespace {

// True for a file that holds an object id which must stay valid. ORIG_HEAD, FETCH_HEAD and the like are left out, since
// git itself lets their objects be pruned.
bool is_ref_that_keeps_objects(std::string_view name) {
  return name == "HEAD" || name.starts_with("refs/") || (name.ends_with("_HEAD") && is_operation_state(name)) ||
         (is_operation_state(name) &&
          (name.ends_with("/onto") || name.ends_with("/orig-head") || name.ends_with("/autostash"))) ||
         name == "MERGE_AUTOSTASH";
}

void collect_from_table(const Reftable& table, std::set<std::string>& ids) {
  for (const auto& [name, ref] : table.refs) {
    if (ref.value && is_ref_that_keeps_objects(name)) ids.insert(*ref.value);
  }
  for (const auto& [name, log] : table.logs) {
    for (const auto& [index, entry] : log) {
      if (entry) ids.insert({entry->old_id, entry->new_id});
    }
  }
}

// Returns those of `ids` that the object directory `objects` lacks.
std::vector<std::string> lacking_in(const Git& git, const std::string& objects, const std::vector<std::string>& ids) {
  if (ids.empty()) return {};
  const std::string output =
      git.with("GIT_OBJECT_DIRECTORY", objects).run({"cat-file", "--batch-check"}, as_lines(ids));
  std::vector<std::string> lacking;
  for (const std::string_view line : split(output)) {
    if (line.ends_with(" missing")) lacking.emplace_back(line.substr(0, line.find(' ')));
  }
  return lacking;
}

}  // namespace

bool ConnectivityCheck::may_name_objects(const std::string& name) {
  const std::string inner = split_checkout(name).second;
  return inner == "index" || inner == "packed-refs" || inner.starts_with("logs/") || is_ref_that_keeps_objects(inner) ||
         (is_reftable_file(name) && name.ends_with(".ref"));
}

// Adds the object ids in a ref, reflog or index to `ids`. Returns false if the bytes cannot be parsed.
bool ConnectivityCheck::collect(const std::string& name, const std::string& bytes, std::set<std::string>& ids) {
  const std::string inner = split_checkout(name).second;
  if (inner == "index") {
    const auto index = parse_index(refs_.file(name), bytes);
    if (!index) return false;
    // A partial clone fetches the objects outside its sparse checkout only on demand, so those may be missing.
    const bool is_partial = refs_.repository().is_partial_clone();
    for (const IndexRow& row : index->rows) {
      if (!row.is_submodule() && !(is_partial && row.is_left_out())) ids.insert(row.id);
    }
    if (!is_partial) ids.insert(index->trees.begin(), index->trees.end());
  } else if (is_reftable_file(name)) {
    Reftable table;
    if (!read_reftable(bytes, table)) return false;
    collect_from_table(table, ids);
  } else if (inner == "packed-refs") {
    for (const auto& [ref, value] : parse_packed_refs(bytes)) ids.insert(value);
  } else if (inner.starts_with("logs/")) {
    for (const std::string_view line : split(bytes)) {
      const size_t size = std::min(line.find(' '), line.size() / 2);
      if (size > 0) ids.insert({std::string(line.substr(0, size)), std::string(line.substr(size + 1, size))});
    }
  } else {
    for (const std::string_view line : split(bytes)) ids.emplace(line);
    const RefValue value = parse_ref(bytes);
    const bool is_ref = inner == "HEAD" || (inner.starts_with("refs/") && inner != "refs/heads");
    return !is_ref || names_object(*value) || value->starts_with("ref: ");
  }
  return true;
}

void ConnectivityCheck::add_file(const std::string& name, const std::string& bytes) {
  if (!collect(name, bytes, wanted_)) problem_ = fmt::format("git cannot read its file {}", printable(name));
  if (const auto present = refs_.file(name).in_workspace()) collect(name, *present, trusted_);
  if (const std::string checkout = split_checkout(name).first;
      is_reftable_file(name) && trusted_stacks_.insert(checkout).second) {
    collect_from_table(refs_.stacks(checkout).users(), trusted_);
  }
}

// Adds the LFS objects that the `reached` pointers name, and that the user's git-lfs has pruned.
void ConnectivityCheck::bring_lfs_objects(const std::string& reached, std::vector<File>& files) {
  Repository& repository = refs_.repository();
  const layer::Snapshot& snapshot = repository.snapshot();
  const auto lost = lost_lfs_objects(snapshot.stage(), snapshot.volume(), snapshot.workspace(), repository.directory());
  if (lost.empty()) return;
  const std::set<std::string> wanted = lfs_objects_named_in(repository.objects(), reached);
  for (const auto& [name, kept] : lost) {
    if (arriving_.contains(name) || !wanted.contains(name)) continue;
    if (auto bytes = read_file_if_present(kept)) files.push_back({name, std::move(*bytes)});
  }
}

// Adds a new `shallow` file if one of the `brought` commits is a boundary of a shallow clone. Git must know that the
// repository lacks that commit's parents.
void ConnectivityCheck::bring_boundaries(const std::vector<std::string>& brought, std::vector<File>& files) {
  const Repository& repository = refs_.repository();
  const layer::Snapshot& snapshot = repository.snapshot();
  const std::string lost =
      lost_boundaries(snapshot.stage(), snapshot.volume(), snapshot.workspace(), repository.directory());
  std::set<std::string_view> lines;
  for (const std::string_view id : split(lost)) {
    if (std::ranges::count(brought, id) != 0) lines.insert(id);
  }
  if (lines.empty()) return;
  const GitFile shallow = refs_.file("shallow");
  const std::string present = shallow.in_workspace().value_or("") + shallow.in_stage().value_or("");
  for (const std::string_view id : split(present)) lines.insert(id);
  files.push_back({"shallow", as_lines(std::vector<std::string>(lines.begin(), lines.end()))});
}

// Returns the objects of `reached`, which has one id a line, that the workspace neither has nor gets from the stage.
std::vector<std::string> ConnectivityCheck::lacking_in_workspace(const std::string& reached,
                                                                 const std::string& scratch) {
  Repository& repository = refs_.repository();
  const Git git = repository.objects();
  std::vector<std::string> ids;
  for (const std::string_view id : split(reached)) {
    if (!arriving_.contains(fmt::format("objects/{}/{}", id.substr(0, 2), id.substr(2)))) ids.emplace_back(id);
  }
  ids = lacking_in(git, join(repository.snapshot().workspace().root(), join(repository.directory(), "objects")), ids);
  if (ids.empty()) return ids;

  const std::string staged = *parse_ref(git.run({"rev-parse", "--git-path", "objects"}));
  make_directories(join(scratch, "pack"));
  for (const std::string& name : arriving_) {
    if (parent_of(name) != "objects/pack") continue;
    const std::string pack(relative_to(name, "objects"));
    check(symlink(join(staged, pack).c_str(), join(scratch, pack).c_str()), "create", join(scratch, pack));
  }
  return lacking_in(git, scratch, ids);
}

ConnectivityCheck::Result ConnectivityCheck::run() {
  if (problem_) return {problem_};
  std::vector<std::string> tips;
  std::ranges::copy_if(wanted_, std::back_inserter(tips),
                       [&](const std::string& id) { return names_object(id) && !trusted_.contains(id); });
  if (tips.empty()) return {};
  // This check also sees the kept objects, and staged ones that are not being applied. Whatever the workspace lacks of
  // those is packed below.
  if (auto reason = find_missing_object(refs_.repository(), tips)) return {std::move(reason)};

  const TemporaryDirectory scratch;
  Repository& repository = refs_.repository();
  const ObjectIds known = existing_objects(repository, tips_of(repository.refs(GitSide::workspace)));
  const std::string reached =
      repository.objects().run({"rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--stdin"},
                               as_lines(tips) + as_lines(known, "^"));
  Result result;
  bring_lfs_objects(reached, result.pack);
  const std::vector<std::string> lacking = lacking_in_workspace(reached, scratch.path());
  if (lacking.empty()) return result;
  bring_boundaries(lacking, result.pack);
  const std::string start = join(scratch.path(), "brought");
  const std::string id = *parse_ref(refs_.repository().objects().run({"pack-objects", "-q", start}, as_lines(lacking)));
  for (const char* ending : {"pack", "idx"}) {
    const Fd file = open_at(AT_FDCWD, fmt::format("{}-{}.{}", start, id, ending), O_RDONLY);
    result.pack.push_back({fmt::format("objects/pack/pack-{}.{}", id, ending), read_to_end(file.get())});
  }
  return result;
}

}  // namespace stage::stager
