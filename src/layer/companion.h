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

// A request that is about to change a name or a file's bytes. Paths are the view's.
struct ComingChange {
  enum class Kind { make, write, remove, replace };
  Kind kind;
  std::string path;
  std::string source;  // for `replace`: the entry that is renamed to `path`
  pid_t thread = 0;
};

// What is known of an open. Where the kernel sends none, a lookup stands for one that may follow, and a read of the
// file's first bytes confirms it. Such a read goes unseen if another program has made it a moment before.
enum class Sign { open, lookup, read };

// Some files only make sense together, and the layer does not know which. A companion does: it hears what happens under
// directories of one name, and uses a Holder to keep those files in step. Only a mounted layer has one. Thread-safe.
class Companion {
 public:
  virtual ~Companion() = default;

  // The name of the directories that it follows, at any depth. "" is the root's name, and so follows everything.
  virtual std::string_view followed_name() const = 0;

  // Whether before_open matters for this path, or for one that it is meant to be renamed to. It takes no lock.
  virtual bool minds_opens_of(std::string_view path) const = 0;

  // These two are called without Layer's lock while the request waits. An exception fails the request.
  virtual void before_open(const std::string& path, pid_t thread, Sign sign) = 0;
  virtual void before_change(const ComingChange& change) = 0;

  // These three may be called with Layer's lock held. The first hears only of directories that the view has looked
  // into; the path "" says that anything may have changed.
  virtual void workspace_changed(const std::string& path) = 0;
  virtual std::optional<SpareDirectory> spare_of(std::string_view directory) const = 0;
  // When the oldest command began that is still changing a followed directory, and perhaps the files around it.
  virtual std::optional<Time> busy_since() const = 0;

  // Called before the first request, and after each edit by a verb.
  virtual void review() = 0;
  // Called after the last request. Completes whatever was put off.
  virtual void finish() = 0;
};

// May give null.
using MakeCompanion = std::function<std::unique_ptr<Companion>(const store::Stage&, store::Volume, Holder)>;

}  // namespace stage::layer
