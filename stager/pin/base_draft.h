#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "data/data_store.h"
#include "data/pinned_base.h"

namespace stage::stager {

// A pinned base in the making. Its directory is locked against gc, and goes with this object unless it is kept.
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

  // Null if it has none.
  layer::PinnedEntry* find(std::string_view path, Volume volume = Volume::workspace);
  // The directory above it must be there. What was under a directory goes, unless the new entry is one too.
  void put(std::string_view path, layer::PinnedEntry entry, Volume volume = Volume::workspace);
  void erase(std::string_view path, Volume volume = Volume::workspace);

  // An entry that is no file of the workspace's: it has an inode number of its own, and the present time.
  static layer::PinnedEntry new_entry(uint32_t mode, uint64_t size = 0);
  // Where this base stores the file of a path. The directories above are made.
  std::string place_for(std::string_view path, Volume volume = Volume::workspace);
  // Each makes the entry's source a stored file. False if no hard link can be made.
  static Digest fingerprint_of(const std::string& place);
  void store_copy(std::string_view path, const layer::Content& content, layer::PinnedEntry& entry,
                  Volume volume = Volume::workspace);
  bool store_link(std::string_view path, const std::string& file, layer::PinnedEntry& entry);
  // The newest other base of the workspace, whose copies this one may share. Null if there is none.
  const layer::PinnedBase* donor(Volume volume = Volume::workspace);

  // The entry gets the time at which the base is published, and so is newer than whatever was built before.
  void renew(std::string_view path) { renewed_.emplace(path); }
  bool is_renewed(std::string_view path) const { return renewed_.contains(path); }
  // For a base that takes the place of `previous` under a view. Outside git's directories, what holds the same keeps
  // its inode number and times, and all else is renewed.
  void carry_over(const layer::PinnedBase& previous);

  // Makes the stored files durable. It is the slow part of publish(), for a caller that publishes in a pause.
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

// Each entry of a tree, a directory before what it holds.
template <typename Tree, typename Visit>
void for_each_pinned(Tree& tree, Visit visit) {
  for (auto& [directory, entries] : tree) {
    for (auto& [name, entry] : entries) visit(name.empty() ? directory : join(directory, name), entry);
  }
}

}  // namespace stage::stager
