#include <doctest/doctest.h>

#include <string>

#include "sandbox/dns.h"
#include "sandbox/openings.h"
#include "sandbox/proxy_request.h"
#include "sandbox/ssh_agent.h"
#include "sandbox/upstream.h"

namespace stage::sandbox {
namespace {

using namespace std::string_literals;

std::string query_for(const std::string& labels, char type = 1) {
  return "id\1\0\0\1\0\0\0\0\0\0"s + labels + "\0\0"s + type + "\0\1"s;
}

std::optional<uint64_t> body_size_of(const std::string& method, const std::string& fields) {
  return ProxyRequest::parse(method + " http://a/ HTTP/1.1\r\n" + fields + "\r\n").value().body_size;
}

TEST_CASE("a name gets its address, no record of another type, or no such name") {
  const auto address = Address::parse("198.18.0.2");
  const NameQuery query = NameQuery::parse(query_for("\1A\4Test") + "more").value();
  CHECK(query.name() == "a.test");
  const std::string question = "\1A\4Test\0\0\1\0\1"s;
  CHECK(query.answer(address) ==
        "id\x85\x80\0\1\0\1\0\0\0\0"s + question + "\xc0\x0c\0\1\0\1\0\0\0\5\0\4\xc6\x12\0\2"s);
  CHECK(query.answer(std::nullopt) == "id\x85\x83\0\1\0\0\0\0\0\0"s + question);
  CHECK(NameQuery::parse(query_for("\1a", 28))->answer(address) == "id\x85\x80\0\1\0\0\0\0\0\0\1a\0\0\x1c\0\1"s);
}

TEST_CASE("a query that is cut short has no answer, and a label cannot pass for two or bring a port") {
  const std::string whole = query_for("\1a\4test");
  for (size_t size = 0; size < whole.size(); ++size) CHECK_FALSE(NameQuery::parse(whole.substr(0, size)));
  CHECK_FALSE(NameQuery::parse(query_for("\xc0\x0c")));
  for (const char* labels : {"\6a.test", "\3a:1", "\2a\n", ""})
    CHECK(NameQuery::parse(query_for(labels))->name().empty());
}

TEST_CASE("a body has a size only if no server could see another") {
  CHECK(body_size_of("GET", "") == 0U);
  CHECK(body_size_of("POST", "Content-Length: 12\r\n") == 12U);
  CHECK_FALSE(body_size_of("GET", "Content-Length: 12\r\n"));
  for (const char* fields : {"Content-Length: 1\r\nContent-Length: 1\r\n", "Content-Length: +1\r\n", "Upgrade: a\r\n",
                             "Transfer-Encoding: chunked\r\nContent-Length: 1\r\n", "Content-Length: 010\r\n"}) {
    CHECK_FALSE_MESSAGE(body_size_of("POST", fields), fields);
  }
}

TEST_CASE("the user's proxy is read as curl reads it") {
  const UpstreamProxy proxy = UpstreamProxy::parse("HTTP://me:p%40:s@s@Proxy.test:3128/");
  CHECK(proxy.protocol == UpstreamProxy::Protocol::http);
  CHECK(proxy.endpoint.text() == "proxy.test:3128");
  CHECK(proxy.authorization() == "Proxy-Authorization: Basic bWU6cEA6c0Bz\r\n");
  CHECK(UpstreamProxy::parse("a@[::1]").endpoint.text() == "[::1]:1080");
  CHECK(UpstreamProxy::parse("a@b").authorization() == "Proxy-Authorization: Basic YTo=\r\n");
  for (const char* url : {"https://a", "http://", "a b"}) {
    CHECK(UpstreamProxy::parse(url).protocol == UpstreamProxy::Protocol::unusable);
  }
}

TEST_CASE("NO_PROXY covers domains, ports and networks, and no more") {
  const ProxyExceptions exceptions("a.test, .b.test *.c.test,d.test:22,10.0.0.0/8,fd00::/8,192.0.2.1:80,,e/f");
  for (const char* target :
       {"a.test:1", "x.a.test:1", "b.test:1", "x.c.test:1", "d.test:22", "10.9.9.9:1", "[fd12::1]:1", "192.0.2.1:80"}) {
    CHECK_MESSAGE(exceptions.cover(Endpoint::parse(target).value()), target);
  }
  for (const char* target : {"xa.test:1", "test:1", "d.test:23", "11.0.0.0:1", "[fe00::1]:1", "192.0.2.1:81", "e:1"}) {
    CHECK_FALSE_MESSAGE(exceptions.cover(Endpoint::parse(target).value()), target);
  }
  CHECK(ProxyExceptions("*").cover({"a.test", 1}));
}

TEST_CASE("only a port of the loopback itself is a forward") {
  for (const char* allowed : {"localhost:1", "127.0.0.2:1", "[::1]:1"})
    CHECK(Forward::of_loopback(*Endpoint::parse(allowed)));
  for (const char* allowed : {"127.0.0.1", "a.localhost:1", "10.0.0.1:1", "[64:ff9b::7f00:1]:1"}) {
    CHECK_FALSE(Forward::of_loopback(*Endpoint::parse(allowed)));
  }
}

TEST_CASE("of all requests, the ssh agent gets those that list, sign and bind a session") {
  for (int type = 0; type < 256; ++type) {
    CHECK((kind_of_agent_request(std::string(1, static_cast<char>(type))) != AgentRequest::other) ==
          (type == 11 || type == 13));
  }
  CHECK(kind_of_agent_request("\x1b\0\0\0\x18session-bind@openssh.com..."s) == AgentRequest::bind_session);
  CHECK(kind_of_agent_request("\x1b\0\0\0\x19session-bind@openssh.comx"s) == AgentRequest::other);
}

}  // namespace
}  // namespace stage::sandbox
