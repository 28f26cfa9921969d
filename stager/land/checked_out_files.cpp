#include "stager/land/checked_out_files.h"

#include <unistd.h>

#include <climits>

#include "base/files.h"
#include "base/text.h"
#include "data/whole_content.h"
#include "stager/git/layout.h"
#include "stager/git/work_trees.h"

namespace stage::stager {
namespace {

bool is_set(const UsersRepository& users, const char* key) {
  return users.git().try_line({"config", "--bool", key}) == "true";
}

}  // namespace

Git with_index(const UsersRepository& users, const Shipment& shipment, const std::string& file) {
  std::string alternate = alternate_line(shipment.objects_directory());
  alternate.pop_back();
  return users.git().with("GIT_INDEX_FILE", file).with("GIT_ALTERNATE_OBJECT_DIRECTORIES", alternate);
}

CheckedOutFiles::CheckedOutFiles(const UsersRepository& users, const Shipment& shipment, const std::string& commit,
                                 const IndexEntries& files)
    : directory_(join(resolve_what_exists(scratch_.path()), "files")) {
  if (files.empty()) return;
  // Newer gits take the attributes from GIT_ATTR_SOURCE. Git 2.39 ignores it, and uses the work tree's .gitattributes,
  // or the index's where the work tree has none.
  const Git git = with_index(users, shipment, directory_ + ".index").with("GIT_ATTR_SOURCE", commit);
  update_index(git, files);
  git.run(without_lfs({"-c", "core.symlinks=true", "checkout-index", "--all", "--prefix=" + directory_ + "/"}));

  const auto smudge = users.git().try_line({"config", "--get-regexp", R"(^filter\.lfs\.(process|smudge)$)"});
  if (!smudge) return;
  std::string paths;
  for (const auto& [path, entry] : files) paths += path + '\0';
  const Git whole = git.with("GIT_INDEX_FILE", directory_ + ".whole");
  whole.run({"-c", "core.splitIndex=false", "-c", "index.sparse=false", "read-tree", commit});
  const std::string output = whole.run({"check-attr", "--cached", "-z", "--stdin", "filter"}, paths);
  const std::vector<std::string_view> fields = split(output, '\0');
  for (size_t at = 0; at + 2 < fields.size(); at += 3) {
    if (fields[at + 2] == "lfs") in_lfs_.emplace(fields[at]);
  }
}

layer::Content CheckedOutFiles::content(const std::string& path) const {
  return layer::whole_content(open_at(AT_FDCWD, file(path), O_RDONLY | O_NOFOLLOW));
}

std::string CheckedOutFiles::link_target(const std::string& path) const {
  return symlink_target(file(path));
}

std::optional<std::string> CheckedOutFiles::lfs_object(const std::string& path) const {
  if (!in_lfs_.contains(path)) return std::nullopt;
  const layer::Content bytes = content(path);
  return bytes.size <= kLongestLfsPointer ? lfs_object_named_by(bytes.read_all()) : std::nullopt;
}

// Git 2.39 has no command that tests a path against the patterns. So apply them to an index of just these files, in an
// empty work tree, and see which are left out.
std::set<std::string> outside_sparse_checkout(const UsersRepository& users, const Shipment& shipment,
                                              const IndexEntries& files) {
  const auto patterns = read_file_if_present(users.path_of(join(users.home().checkout, "info/sparse-checkout")));
  if (files.empty() || !patterns || !is_set(users, "core.sparseCheckout")) return {};
  const TemporaryDirectory scratch;
  const std::string directory = resolve_what_exists(scratch.path());
  for (const char* name : {"refs", "objects", "info", "top"}) make_directories(join(directory, name));
  write_new_file(join(directory, "HEAD"), "ref: refs/heads/none\n");
  write_new_file(join(directory, "info/sparse-checkout"), *patterns);
  write_new_file(join(directory, "config"),
                 std::string("[core]\nrepositoryformatversion = 1\nsparseCheckout = true\nsparseCheckoutCone = ") +
                     (is_set(users, "core.sparseCheckoutCone") ? "true" : "false") +
                     "\n[extensions]\nobjectformat = " + users.git().run({"rev-parse", "--show-object-format"}));
  const Git git = Git::in_scratch(directory)
                      .with("GIT_WORK_TREE", join(directory, "top"))
                      .with("GIT_OBJECT_DIRECTORY", shipment.objects_directory());
  update_index(git, files);
  git.run({"-C", "top", "sparse-checkout", "reapply"});
  std::set<std::string> outside;
  for (const auto& [path, entry] : read_index(git)) {
    if (entry.is_left_out) outside.insert(path);
  }
  return outside;
}

}  // namespace stage::stager
