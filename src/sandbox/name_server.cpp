#include "sandbox/name_server.h"

#include <fmt/core.h>
#include <sys/socket.h>

#include <array>
#include <sstream>

#include "base/files.h"
#include "sandbox/sockets.h"

namespace stage::sandbox {
namespace {

constexpr uint16_t kPort = 53;
constexpr size_t kLargestQuery = 1500;
constexpr int kBetweenLooksMs = 1000;
constexpr const char* kResolverFile = "/etc/resolv.conf";

std::string version_of_resolver_file() {
  struct stat status {};
  if (stat(kResolverFile, &status) != 0) return {};
  return fmt::format("{} {} {}", status.st_ino, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

}  // namespace

NameServer::NameServer(KeeperLink& keeper, Resolve resolve)
    : keeper_(keeper), resolve_(std::move(resolve)), hosts_file_(version_of_resolver_file()) {
  sockets_.push_back(bind_datagram_socket(keeper_, loopback_addresses().front(), kPort));
  if (!sockets_.back()) throw_system_error("answer for names in the sandbox");
  thread_ = std::thread([this] { serve(); });
}

NameServer::~NameServer() {
  stop_.raise();
  thread_.join();
}

void NameServer::serve() {
  for (;;) {
    std::vector<pollfd> waits{{stop_.fd(), POLLIN, 0}};
    for (const Fd& socket : sockets_) waits.push_back({socket.get(), POLLIN, 0});
    if (retry_interrupted([&] { return poll(waits.data(), waits.size(), kBetweenLooksMs); }) < 0) return;
    if (waits[0].revents != 0) return;
    try {
      for (const pollfd& wait : waits) {
        if (wait.revents != 0) answer(wait.fd);
      }
      stand_in_for_hosts_servers();
    } catch (const std::exception&) {
      // A resolver asks again if it gets no answer.
    }
  }
}

void NameServer::answer(int socket) const {
  std::array<char, kLargestQuery> packet{};
  sockaddr_storage asker{};
  socklen_t asker_size = sizeof asker;
  auto* asker_address = reinterpret_cast<sockaddr*>(&asker);
  const ssize_t size = check(recvfrom(socket, packet.data(), packet.size(), 0, asker_address, &asker_size), "receive");
  const auto query = NameQuery::parse({packet.data(), static_cast<size_t>(size)});
  if (!query) return;
  const std::string reply = query->answer(query->name().empty() ? std::nullopt : resolve_(*query));
  check(sendto(socket, reply.data(), reply.size(), 0, asker_address, asker_size), "answer a query");
}

// When the host replaces its resolv.conf, as it may on joining another network, the kernel drops the sandbox's mount on
// it. From then on programs inside read the host's file, so we answer at the addresses that it names.
void NameServer::stand_in_for_hosts_servers() {
  const std::string version = version_of_resolver_file();
  if (std::exchange(hosts_file_, version) == version) return;
  std::istringstream words(read_file_if_present(kResolverFile).value_or(""));
  for (std::string word; words >> word;) {
    const auto address = word == "nameserver" && words >> word ? Address::parse(word) : std::nullopt;
    if (!address || !address->is_ipv4() || class_of(*address) == AddressClass::reserved) continue;
    if (class_of(*address) != AddressClass::loopback && !add_own_address(keeper_, *address, address->bits())) continue;
    // Binding fails, harmlessly, at an address where we listen already.
    if (Fd socket = bind_datagram_socket(keeper_, *address, kPort)) sockets_.push_back(std::move(socket));
  }
}

}  // namespace stage::sandbox
