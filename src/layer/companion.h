#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "data/workspace.h"
#include "store/stage.h"

namespace stage::layer {

class Holder;

// The thread that made the request which this thread is serving; 0 if that is not known. The adapter sets it.
pid_t& requesting_thread();

// Describes a request that is about to change a name or a file's bytes. The paths are those of the view.
struct ComingChange {
  enum class Kind { make, write, remove, replace };
  Kind kind;
  std::string path;
  std::string source;  // for `replace`: the entry that is renamed to `path`
  pid_t thread = 0;
};

// How the layer has learnt that a file is being opened. With `--observe light` the kernel sends no open. A lookup then
// says that an open may follow, and a read of the file's first bytes confirms it. That read is not seen if another
// program has just made it, since the kernel answers from its cache.
enum class Sign { open, lookup, read };

// Some files only make sense together, such as git's HEAD, branch and index, and the layer does not know which. A
// *companion* does. It is told what happens under directories of one name, such as ".git", and uses a Holder to keep
// those files consistent. Only a mounted layer has one. Thread-safe.
class Companion {
 public:
  virtual ~Companion() = default;

  // The name of the directories that the companion follows, at any depth. The root's name is "", so that follows
  // everything.
  virtual std::string_view followed_name() const = 0;

  // True if before_open() must be called for this path, or for the path that it is meant to be renamed to, as
  // index.lock is to index. It takes no lock.
  virtual bool minds_opens_of(std::string_view path) const = 0;

  // These two are called without Layer's lock while the request waits. An exception fails the request.
  virtual void before_open(const std::string& path, pid_t thread, Sign sign) = 0;
  virtual void before_change(const ComingChange& change) = 0;

  // The next three may be called with the layer's lock held.
  //
  // The workspace has changed at this path. Only changes in directories that the view has looked into are reported. The
  // path "" means that anything may have changed.
  virtual void workspace_changed(const std::string& path) = 0;
  virtual std::optional<SpareDirectory> spare_of(std::string_view directory) const = 0;
  // The start time of the oldest running command that is changing a followed directory, and so perhaps the work tree
  // too. Nothing if there is none.
  virtual std::optional<Time> busy_since() const = 0;

  // Called before the first request, and after each edit by a verb.
  virtual void review() = 0;
  // Called after the last request. Completes whatever was put off.
  virtual void finish() = 0;
};

// Returns null if the volume needs no companion.
using MakeCompanion = std::function<std::unique_ptr<Companion>(const store::Stage&, store::Volume, Holder)>;

}  // namespace stage::layer
