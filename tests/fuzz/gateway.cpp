#include <sys/socket.h>

#include <array>
#include <string>

#include "sandbox/dns.h"
#include "sandbox/openings.h"
#include "sandbox/ssh_agent.h"
#include "sandbox/tcp_opening.h"
#include "sandbox/upstream.h"
#include "tests/fuzz/fuzz.h"

// What a run reads beside the proxy's requests: queries, packets, requests for the ssh agent, and the answers and
// settings of the user's own proxy.
namespace stage::fuzz {
namespace {

using namespace sandbox;

void read_query(std::string_view packet) {
  const auto query = NameQuery::parse(packet);
  if (!query) return;
  const auto host = Endpoint::parse(query->name());
  expect(query->name().empty() || (host && host->text() == query->name() && host->port == 0), "a name is a host's");
  for (const auto& address : {std::optional<Address>(), Address::parse("198.18.0.2")}) {
    const std::string answer = query->answer(address);
    expect(answer.size() <= 512 && answer.starts_with(packet.substr(0, 2)), "an answer fits, and has the query's id");
    expect(!NameQuery::parse(answer), "an answer is never answered");
  }
}

void read_packet(std::string_view packet) {
  const auto opening = TcpOpening::parse(packet);
  if (!opening) return;
  expect(opening->client().is_ipv4() && opening->server().is_ipv4(), "an opening has two addresses");
  expect(opening->repeated().size() <= packet.size(), "nothing is added to an opening");
  expect(!TcpOpening::parse(opening->repeated()) && !TcpOpening::parse(opening->refusal()), "our own packets are left");
}

void read_answer_of_proxy(UpstreamProxy::Protocol protocol, std::string_view bytes) {
  static const Stop kStop;
  std::array<int, 2> ends{};
  check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()), "create a socket");
  const Fd ours(ends[0]);
  const Fd proxys(ends[1]);
  write_all(proxys.get(), bytes);
  Talk talk(ours.get(), kStop, 0);
  const UpstreamProxy proxy{protocol, {"proxy.test", 1}, "user", "password"};
  if (is_accepted([&] { proxy.open_tunnel(talk, {"a.test", 443}); })) {
    expect(bytes.ends_with(talk.take_rest()), "what follows the proxy's answer is kept");
  }
}

void read_settings(std::string_view text) {
  const std::string authorization = UpstreamProxy::parse(text).authorization();
  expect(authorization.empty() || authorization.find_first_of("\r\n") == authorization.size() - 2,
         "a login is one line");
  for (const char* host : {"a.test", "192.0.2.1", "2001:db8::1"}) ProxyExceptions(text).cover({host, 443});
  is_accepted([&] { expect(Publication::parse(text).port != 0, "a published port has a number"); });
  is_accepted([&] { expect(!Forward::parse(text).inside().empty(), "a forward listens somewhere"); });
}

}  // namespace
}  // namespace stage::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace stage::fuzz;
  const std::string_view bytes = bytes_of(data, size).substr(0, 4096);
  read_query(bytes);
  read_packet(bytes);
  read_answer_of_proxy(UpstreamProxy::Protocol::http, bytes);
  read_answer_of_proxy(UpstreamProxy::Protocol::socks5, bytes);
  read_settings(bytes);
  const bool is_passed_on = kind_of_agent_request(bytes) != AgentRequest::other;
  expect(!is_passed_on || data[0] == 11 || data[0] == 13 || data[0] == 27, "the agent only lists, signs and binds");
  return 0;
}
