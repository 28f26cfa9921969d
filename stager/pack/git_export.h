#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "stager/land/staged_checkout.h"
#include "stager/pack/format/archive_writer.h"
#include "stager/pack/format/reader.h"
#include "stager/pack/secrets.h"

namespace stage::pack {

// The state of the top repository in a stage, at one checkpoint or now. All fields are empty outside a repository.
struct GitMoment {
  std::string commit;  // the base's commit
  std::string branch;  // the base's branch
  bool has_made_branch = false;
  std::optional<GitState> state;
  std::shared_ptr<const stager::IndexEntries> tree = std::make_shared<stager::IndexEntries>();  // the files of `commit`
  // The changes from `commit` to HEAD.
  std::vector<stager::PathChange> committed;
  std::vector<std::pair<std::string, std::string>> left_out;
  // The LFS objects that the travelling commits and index point to. Any other may be a secret that was once added.
  std::set<std::string> lfs_objects;
};

// Reads the commits of a stage, and gathers their objects.
class GitExport {
 public:
  // All three arguments must outlive this object.
  GitExport(const store::Stage& stage, stager::Snapshots& present, const Secrets& secrets);

  bool uses_sha256() const { return uses_sha256_; }
  const GitMoment& present() const { return present_moment_; }
  // Returns where the top's git directory is, or nullopt if the stage does not cover it.
  const std::optional<stager::GitHome>& home() const { return home_; }
  // Reads the git state at a checkpoint. The result is valid until the next call. It runs git only if the git directory
  // differs from the last call's.
  const GitMoment& read(stager::Snapshots& snapshots);

  // Writes the objects that any checkpoint reaches and the present base does not. Returns the number of commits that
  // the stage has now. If an object is missing or damaged, it instead removes the git state from all views, and adds a
  // note.
  size_t write_objects(ArchiveWriter& archive, Bases& bases, Notes& notes);

 private:
  GitMoment read(stager::StagedCheckout& checkout);
  void read_refs(stager::StagedCheckout& checkout, GitMoment& moment) const;
  void read_index(stager::StagedCheckout& checkout, GitMoment& moment) const;
  void gather(stager::StagedCheckout& checkout, const GitMoment& moment);
  void hold_secrets_back(GitMoment& moment);
  void find_lfs_objects(stager::StagedCheckout& checkout, GitMoment& moment) const;
  std::shared_ptr<const stager::IndexEntries> tree_of(const stager::Git& git, const std::string& commit);
  std::string range(const stager::ObjectIds& tips) const;

  const Secrets& secrets_;
  const stager::Roots roots_;
  std::optional<stager::GitHome> home_;
  std::optional<stager::StagedCheckout> checkout_;  // the present one; gather() copies the others' objects into it
  stager::ObjectIds base_;                          // the present base's commit, if it has one
  bool uses_sha256_ = false;
  GitMoment present_moment_;
  std::optional<uint64_t> last_signature_;
  GitMoment last_moment_;
  std::pair<std::string, std::shared_ptr<const stager::IndexEntries>> last_tree_;
  std::set<std::string> tips_;
};

}  // namespace stage::pack
