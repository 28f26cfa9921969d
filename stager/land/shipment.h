#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/temporary_directory.h"
#include "stager/land/lfs.h"
#include "stager/land/staged_checkout.h"

namespace stage::stager {

// The objects that some tips reach and the user's repository lacks: one pack, and the LFS objects that it points to.
// Git has hashed and checked each object again, and has confirmed that with the user's own objects they are all that
// the tips need.
class Shipment {
 public:
  // `checkout.users()` must not be null. Throws Error if an object is missing or damaged.
  Shipment(StagedCheckout& checkout, const ObjectIds& tips, const LfsFiles& new_lfs_files = {});

  // Returns a Git for a scratch repository with the pack and the user's objects, and nothing that is staged.
  const Git& git() const { return git_; }
  std::string objects_directory() const { return join(directory_, "objects"); }
  // Returns the bytes of an LFS object, from this shipment or the user's store.
  std::optional<Source> lfs_object(const std::string& name) const;
  // Returns how many LFS objects the pack points to that neither side has.
  size_t absent_lfs_objects() const { return absent_lfs_objects_; }

  // Drafts the pack and the LFS objects. This object must outlive the drafts.
  void add_to(DraftSet& drafts) const;
  // Throws ConcurrentChange if the user's git has since pruned an object that the pack depends on.
  void require_still_whole() const;

 private:
  void make_repository() const;
  std::string range() const;
  GitResult walk() const;
  void pack();
  void find_lfs_objects(const std::string& reached, const LfsFiles& new_files);

  StagedCheckout& checkout_;
  const UsersRepository& users_;
  const ObjectIds tips_;
  TemporaryDirectory scratch_;
  std::string directory_;
  Git git_;
  std::vector<std::string> files_;  // the pack's files, by their names here and in the user's git directory
  std::map<std::string, Source> lfs_;
  size_t absent_lfs_objects_ = 0;
  bool is_promised_ = false;  // true if the pack lacks objects that a partial clone's remote has
};

}  // namespace stage::stager
