#pragma once

#include <sys/resource.h>

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "sandbox/acceptor.h"
#include "sandbox/name_server.h"
#include "sandbox/routes.h"
#include "sandbox/stand_ins.h"

namespace stage::sandbox {

// Every way between a sandbox's network namespace and the host's. Any thread may call it.
class Gateway {
 public:
  // Each of these throws Error, and then has opened nothing.
  Gateway(std::shared_ptr<KeeperLink> keeper, const AllowedHosts& hosts, const std::vector<Forward>& forwards);
  // Adds to the hosts while the command runs.
  void allow(const std::vector<std::string>& patterns);
  // Returns it with the port that was picked.
  Publication publish(Publication wanted);

  std::vector<Publication> published() const;
  std::vector<std::string> allowed() const { return routes_->permits()->hosts.texts(); }
  // False once what it asks for has been allowed.
  bool still_holds(const Refusal& refusal) const;
  const Ledger& ledger() const { return routes_->ledger(); }
  // Why allowed hosts are reachable through the proxy alone, if that is so.
  const std::optional<std::string>& shortcoming() const { return shortcoming_; }

  // For when the sandbox's processes are gone.
  Traffic finish();

 private:
  // Lifts this process's soft limit on descriptors for as long as it lasts. The sandbox has been started with the old.
  class MoreDescriptors {
   public:
    MoreDescriptors();
    MoreDescriptors(const MoreDescriptors&) = delete;
    MoreDescriptors& operator=(const MoreDescriptors&) = delete;
    ~MoreDescriptors();

   private:
    rlimit before_{};
  };

  using Listeners = std::vector<std::pair<Fd, Endpoint>>;

  void open(const AllowedHosts& hosts, std::vector<Forward> forwards);
  void add_forward(Permits& permits, const Forward& forward, Listeners& listeners) const;
  std::optional<Address> resolve(const NameQuery& query);

  const MoreDescriptors more_descriptors_;
  const std::shared_ptr<Routes> routes_;
  Acceptor acceptor_;
  mutable std::mutex mutex_;  // for any change of the permits, and for published_
  std::vector<Publication> published_;
  std::optional<StandIns> stand_ins_;
  std::optional<std::string> shortcoming_;  // immutable
  std::optional<NameServer> name_server_;
};

}  // namespace stage::sandbox
