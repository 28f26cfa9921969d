#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "sandbox/acceptor.h"
#include "sandbox/traffic.h"

namespace stage::sandbox {

enum class AgentRequest { list, sign, bind_session, other };

// `message` does not include its length prefix.
AgentRequest kind_of_agent_request(std::string_view message);

// The socket of the user's ssh agent. Throws a usage error if none listens.
std::string find_ssh_agent();

// Offers the user's ssh agent at another socket, only for listing keys and signing with them. The agent's own socket is
// not mounted into the sandbox, since an agent also removes keys, locks itself and loads any library on request.
class SshAgentRelay {
 public:
  SshAgentRelay(const std::string& path, std::string agent);

  SshAgentTraffic traffic() const;

 private:
  struct Shared;
  static void serve(Shared& shared, const Client& client);

  const std::shared_ptr<Shared> shared_;
  Acceptor acceptor_;
};

}  // namespace stage::sandbox
