#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "data/data_store.h"
#include "data/pinned_base.h"

namespace stage::stager {

// A pinned base that is being made. Its directory is locked against gc, and is deleted with this object unless keep()
// is called.
class BaseDraft {
 public:
  using Volume = store::Volume;

  explicit BaseDraft(store::Stage stage);
  // Starts as a copy of a stored base.
  BaseDraft(const store::Stage& stage, uint32_t model);
  BaseDraft(const BaseDraft&) = delete;
  BaseDraft& operator=(const BaseDraft&) = delete;
  ~BaseDraft();

  const store::Stage& stage() const { return stage_; }
  uint32_t id() const { return id_; }
  layer::BaseInfo& info() { return info_; }
  layer::PinnedTree& tree(Volume volume = Volume::workspace) { return trees_[volume]; }

  // Returns null if the base has no entry at the path.
  layer::PinnedEntry* find(std::string_view path, Volume volume = Volume::workspace);
  // Adds or replaces an entry, whose parent must exist. If a directory is replaced by anything else, its contents are
  // removed.
  void put(std::string_view path, layer::PinnedEntry entry, Volume volume = Volume::workspace);
  void erase(std::string_view path, Volume volume = Volume::workspace);

  // Returns an entry that matches no workspace file: it has an inode number of its own, and the present time.
  static layer::PinnedEntry new_entry(uint32_t mode, uint64_t size = 0);
  // Returns the path at which this base stores a file, and makes the directories above it.
  std::string place_for(std::string_view path, Volume volume = Volume::workspace);
  // store_copy() and store_link() store a file in the base and point `entry` at it. The latter returns false if no hard
  // link can be made. fingerprint_of() reads a file that is already stored.
  static Digest fingerprint_of(const std::string& place);
  void store_copy(std::string_view path, const layer::Content& content, layer::PinnedEntry& entry,
                  Volume volume = Volume::workspace);
  bool store_link(std::string_view path, const std::string& file, layer::PinnedEntry& entry);
  // The newest other base of the workspace, whose copies this one may share. Null if there is none.
  const layer::PinnedBase* donor(Volume volume = Volume::workspace);

  // Gives the entry the time at which the base is published, so that it is newer than whatever was built before.
  void renew(std::string_view path) { renewed_.emplace(path); }
  bool is_renewed(std::string_view path) const { return renewed_.contains(path); }
  // Prepares this base to replace `previous` under a view. Outside git directories, an entry with the same contents
  // keeps its inode number and times, and every other is renewed.
  void carry_over(const layer::PinnedBase& previous);

  // Makes the stored files durable. This is the slow part of publish(), so a caller can do it before it pauses the
  // view.
  void save_files();
  // Writes the manifests, durably. It may be called again while no journal names the base.
  void publish();
  void keep() { is_kept_ = true; }

 private:
  bool holds_the_same(std::string_view path, const layer::PinnedEntry& entry, const layer::PinnedBase& previous,
                      const layer::PinnedEntry& old) const;
  void finish_entries();

  store::Stage stage_;
  uint32_t id_ = 0;
  Fd lock_;
  layer::BaseInfo info_;
  std::map<Volume, layer::PinnedTree> trees_;
  std::set<std::string, std::less<>> renewed_;
  std::set<std::string, std::less<>> made_directories_;
  std::map<Volume, std::unique_ptr<layer::PinnedBase>> donors_;
  bool has_saved_files_ = false;
  bool is_kept_ = false;
};

// Visits each entry of a tree, a directory before its contents.
template <typename Tree, typename Visit>
void for_each_pinned(Tree& tree, Visit visit) {
  for (auto& [directory, entries] : tree) {
    for (auto& [name, entry] : entries) visit(name.empty() ? directory : join(directory, name), entry);
  }
}

}  // namespace stage::stager
