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

// Owns every connection between a sandbox's network namespace and the host's. Any thread may call it.
class Gateway {
 public:
  // The constructor, allow() and publish() throw Error, and have then opened nothing.
  Gateway(std::shared_ptr<KeeperLink> keeper, const AllowedHosts& hosts, const std::vector<Forward>& forwards);
  // Allows more hosts while the command runs.
  void allow(const std::vector<std::string>& patterns);
  // Returns the publication with its host port filled in.
  Publication publish(Publication wanted);

  std::vector<Publication> published() const;
  std::vector<std::string> allowed() const { return routes_->permits()->hosts.texts(); }
  // False once the refused host has been allowed.
  bool still_holds(const Refusal& refusal) const;
  const Ledger& ledger() const { return routes_->ledger(); }
  // If allowed hosts are reachable only through the proxy, this says why.
  const std::optional<std::string>& shortcoming() const { return shortcoming_; }

  // Call this once the sandbox's processes are gone.
  Traffic finish();

 private:
  // Raises this process's soft limit on open files for the object's lifetime. The sandbox was started before, so it
  // keeps the old limit.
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
  mutable std::mutex mutex_;  // guards published_, and serialises changes of the permits
  std::vector<Publication> published_;
  std::optional<StandIns> stand_ins_;
  std::optional<std::string> shortcoming_;  // immutable
  std::optional<NameServer> name_server_;
};

}  // namespace stage::sandbox
