#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "layer/bases.h"
#include "layer/open_files.h"
#include "layer/staging.h"

namespace stage::layer {

// Reads and changes the bytes of regular files. A file's bytes are in one of three places: borrowed from the
// workspace, in the pack, or in a LargeFile of its own. The first write to a borrowed or frozen file copies it up.
// File data is read and written without the layer's lock, and is written before the frame that names it.
class FileContents {
 public:
  FileContents(store::Volume volume, const Workspace& workspace, const DataStore& data, Area& area, StagedTree& tree,
               OpenFiles& files, Freshness& freshness, Staging& staging, Bases& bases, CacheListener& listener);

  struct Source {
    Content content;
    std::optional<Version> version;  // of the workspace's file, if the bytes are borrowed
  };
  // Opens the node's bytes. With `look`, a borrowed file is examined again even if it is open already; without, the
  // size of such a Content is UINT64_MAX. Take a Space::Hold first, and keep it while the Content is read.
  Source open(LayerLock& lock, Node& node, bool look);

  // For the rest, the caller holds an OpenFiles::Changing for the node.

  void write(LayerLock& lock, Node& node, std::string_view bytes, const WriteRequest& request);
  void resize(LayerLock& lock, Node& node, uint64_t size);
  // As fallocate(2).
  void allocate(LayerLock& lock, Node& node, int mode, uint64_t offset, uint64_t length);
  // The node's own LargeFile, ready to be changed. If it has none, this makes one with at least its first `keep` bytes.
  std::shared_ptr<LargeFile> own_file(LayerLock& lock, Node& node, uint64_t keep);

 private:
  // The new bytes of a file.
  struct Replacement {
    Blob blob;
    std::shared_ptr<LargeFile> file;  // null if the blob is packed
    uint64_t blocks = 0;
    bool modifies = false;  // they are more than a copy of the old bytes, so the mtime moves
    // The old bytes, if they had to be read anyway. That saves reading them again for the base.
    std::optional<std::string> old_bytes;
  };

  // file_contents.cpp
  std::optional<Content> open_own(LayerLock& lock, Node& node);

  // copy_up.cpp
  bool replace_content(LayerLock& lock, Node& node, bool needs_bytes,
                       const std::function<Replacement(const Content&)>& make);
  bool continue_file(LayerLock& lock, Node& node, LargeFile& file);

  // writes.cpp
  template <typename Work>
  void change_file(LayerLock& lock, Node& node, const std::shared_ptr<LargeFile>& file, uint64_t growth, Work work);
  void note_version(const LayerLock& lock, Node& node, const LargeFile& file);
  uint64_t offset_for(const LayerLock& lock, Node& node, const WriteRequest& request, uint64_t size);
  bool write_packed(LayerLock& lock, Node& node, std::string_view bytes, const WriteRequest& request);
  bool append_packed(LayerLock& lock, Node& node, std::string_view bytes);

  const store::Volume volume_;
  const Workspace& workspace_;
  const DataStore& data_;
  Area& area_;
  StagedTree& tree_;
  const State& state_;
  Space& space_;
  OpenFiles& files_;
  Freshness& freshness_;
  Staging& staging_;
  Bases& bases_;
  CacheListener& listener_;
};

}  // namespace stage::layer
