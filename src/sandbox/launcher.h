#pragma once

#include <sys/types.h>

#include <memory>
#include <string>

#include "base/fd.h"
#include "sandbox/keeper_link.h"
#include "sandbox/plan.h"
#include "sandbox/streams.h"

namespace stage::sandbox {

// The path of this binary.
std::string own_program();

// Owns the child process of a run: bubblewrap, which starts the keeper, or the keeper itself if there are no
// namespaces.
class Launcher {
 public:
  // Without `attached`, the child starts a session of its own, and so has no terminal.
  Launcher(const Plan& plan, const Streams& streams, bool attached);
  // Ends the run's processes, and waits until they and their namespaces are gone.
  ~Launcher();

  // Call this if processes were killed but cannot end. The destructor then does not wait for them.
  void abandon() { is_abandoned_ = true; }

  int control() const { return control_.get(); }
  const std::shared_ptr<KeeperLink>& link() const { return link_; }
  // What the child printed to stderr before it ended.
  std::string complaint() const;

 private:
  pid_t pid_ = 0;
  bool is_abandoned_ = false;
  Fd control_;
  std::shared_ptr<KeeperLink> link_;
  Fd complaints_;
};

}  // namespace stage::sandbox
