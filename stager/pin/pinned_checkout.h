#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "data/blob_reader.h"
#include "stager/git/command.h"
#include "stager/git/index.h"
#include "stager/pin/git_copies.h"
#include "stager/pin/real_files.h"
#include "stager/pin/tree_index.h"

namespace stage::stager {

// A real work tree while it is being pinned: a commit's files, and which of those the workspace has. Paths are relative
// to the work tree.
class PinnedCheckout {
 public:
  // Copies the git directory, and adds the repository to the draft. An empty `commit` means HEAD. Returns null if no
  // work tree starts there, its git directory cannot be pinned, or it lacks the commit.
  static std::unique_ptr<PinnedCheckout> open(RealFiles& files, GitCopies& copies, const std::string& work_tree,
                                              const std::string& commit);

  const layer::PinnedRepository& repository() const { return files_.draft().info().repositories.at(number_); }
  std::string in_workspace(std::string_view path) const;
  // real_git() runs in the user's repository, and is only for commands that read. copy_git() runs in the base's copy,
  // which lies in copy_directory().
  const Git& real_git() const { return real_; }
  Git copy_git() const;
  const std::string& copy_directory() const { return copy_; }
  const std::string& real_head() const { return real_head_; }
  // The last value of a key in git's configuration. The key must be in lower case.
  std::optional<std::string> setting(const std::string& key) const;

  std::vector<TreeItem>& items() { return items_; }
  const TreeItem* item_at(std::string_view path) const;
  const std::string& root_tree() const { return root_tree_; }
  std::string read_blob(const TreeItem& item);
  // True if the user's index has the path, or anything under it.
  bool tracks(std::string_view path) const;

  // Returns the entry for a file or symlink if the workspace has the item's content there, and otherwise nothing.
  std::optional<layer::PinnedEntry> pin_if_clean(const TreeItem& item);
  // The ignore rules of a directory whose .gitignore has this text. At the top, the user's global rules and
  // info/exclude come first.
  layer::IgnoreRules ignore_rules(std::string_view directory, std::string_view text) const;

 private:
  PinnedCheckout(RealFiles& files, std::string top)
      : files_(files), top_(std::move(top)), real_(Git::in_work_tree(top_)) {}

  void read_settings();
  bool read_tree(const std::string& commit);
  void read_index();
  void find_filtered();
  bool index_vouches(const TreeItem& item, const IndexRow& row, const layer::Version& version) const;
  bool has_bytes_of(const TreeItem& item, const layer::Version& version) const;
  std::optional<layer::PinnedEntry> pin_converted(const TreeItem& item, const layer::Version& version);

  RealFiles& files_;
  std::string top_;  // absolute
  Git real_;
  std::string common_copy_, copy_;
  uint32_t number_ = 0;
  std::map<std::string, std::string> settings_;
  std::string real_head_, root_tree_, listing_;
  std::vector<TreeItem> items_;
  std::vector<const TreeItem*> files_by_path_;
  std::vector<IndexRow> rows_;
  std::vector<std::optional<layer::Version>> present_;  // what the workspace has for each row
  Time index_time_;
  std::set<std::string, std::less<>> filtered_;  // the files that may differ from their blobs even at the same size
  std::optional<layer::BlobReader> blobs_;
};

}  // namespace stage::stager
