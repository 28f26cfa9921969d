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

// Where the workspace's repository stands in a stage at one moment. All is empty outside one.
struct GitMoment {
  std::string commit;  // of the base
  std::string branch;  // likewise
  bool has_made_branch = false;
  std::optional<GitState> state;
  std::shared_ptr<const stager::IndexEntries> tree = std::make_shared<stager::IndexEntries>();  // of `commit`
  std::vector<stager::PathChange> committed;                                                    // from there to HEAD
  std::vector<std::pair<std::string, std::string>> left_out;
  bool holds_secrets_back = false;
};

// Reads the commits of a stage, and gathers their objects.
class GitExport {
 public:
  // All three must outlive it.
  GitExport(const store::Stage& stage, stager::Snapshots& present, const Secrets& secrets);

  bool uses_sha256() const { return uses_sha256_; }
  const GitMoment& present() const { return present_moment_; }
  // Where the top's git directory is, if the stage covers it.
  const std::optional<stager::GitHome>& home() const { return home_; }
  // It lasts until the next call. It runs git only if the git directory differs from the last call's.
  const GitMoment& read(stager::Snapshots& snapshots);

  // What all moments reach and the present base does not. Returns how many commits the present has. If some object
  // is missing or damaged, it takes the git state out of the views instead, with a note.
  size_t write_objects(ArchiveWriter& archive, Bases& bases, Notes& notes);

 private:
  GitMoment read(stager::StagedCheckout& checkout);
  void read_refs(stager::StagedCheckout& checkout, GitMoment& moment) const;
  void read_index(stager::StagedCheckout& checkout, GitMoment& moment) const;
  void gather(stager::StagedCheckout& checkout, const GitMoment& moment);
  void hold_secrets_back(GitMoment& moment);
  std::shared_ptr<const stager::IndexEntries> tree_of(const stager::Git& git, const std::string& commit);
  std::string range(const stager::ObjectIds& tips) const;

  const Secrets& secrets_;
  const stager::Roots roots_;
  std::optional<stager::GitHome> home_;
  std::optional<stager::StagedCheckout> checkout_;  // the present one, which takes in the objects of the others
  stager::ObjectIds base_;                          // the present one, or none
  bool uses_sha256_ = false;
  GitMoment present_moment_;
  std::optional<uint64_t> last_signature_;
  GitMoment last_moment_;
  std::pair<std::string, std::shared_ptr<const stager::IndexEntries>> last_tree_;
  std::set<std::string> tips_;
};

}  // namespace stage::pack
