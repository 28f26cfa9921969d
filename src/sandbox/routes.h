#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "sandbox/hosts.h"
#include "sandbox/keeper_link.h"
#include "sandbox/ledger.h"
#include "sandbox/openings.h"
#include "sandbox/upstream.h"

namespace stage::sandbox {

// What a run may connect to at one moment.
struct Permits {
  AllowedHosts hosts;
  std::vector<Forward> forwards;
};

// What the threads of a run's connections share.
class Routes {
 public:
  explicit Routes(std::shared_ptr<KeeperLink> keeper) : keeper_(std::move(keeper)) {}

  KeeperLink& keeper() const { return *keeper_; }
  const Upstream& upstream() const { return upstream_; }
  Ledger& ledger() { return ledger_; }

  std::shared_ptr<const Permits> permits() const {
    const std::lock_guard lock(mutex_);
    return permits_;
  }
  void set_permits(Permits permits) {
    const std::lock_guard lock(mutex_);
    permits_ = std::make_shared<const Permits>(std::move(permits));
  }

 private:
  const std::shared_ptr<KeeperLink> keeper_;
  const Upstream upstream_ = Upstream::of_environment();
  Ledger ledger_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Permits> permits_ = std::make_shared<const Permits>();  // guarded by mutex_
};

}  // namespace stage::sandbox
