#include <doctest/doctest.h>

#include <initializer_list>

#include "base/error.h"
#include "sandbox/proxy_request.h"

namespace stage::sandbox {
namespace {

using Texts = std::initializer_list<std::string>;

Address address(const std::string& text) {
  return Address::parse(text).value();
}

void check_class(AddressClass wanted, Texts texts) {
  for (const std::string& text : texts) CHECK_MESSAGE(class_of(address(text)) == wanted, text);
}

AllowedHosts allowing(Texts patterns) {
  AllowedHosts hosts;
  for (const std::string& pattern : patterns) hosts.add(pattern);
  return hosts;
}

bool allows(const AllowedHosts& hosts, std::string_view target) {
  return hosts.allows(Endpoint::parse(target).value());
}

TEST_CASE("an address has its class up to the edges of its block") {
  check_class(AddressClass::loopback, {"127.0.0.0", "127.255.255.255", "::1"});
  check_class(AddressClass::private_network,
              {"10.0.0.1", "172.16.0.0", "172.31.255.255", "192.168.1.1", "100.64.0.0", "100.127.255.255", "fd00::1"});
  check_class(AddressClass::link_local, {"169.254.0.0", "169.254.255.255", "fe80::1", "febf::1"});
  check_class(AddressClass::reserved, {"0.0.0.0", "224.0.0.1", "255.255.255.255", "::", "ff02::1", "::127.0.0.1"});
  check_class(AddressClass::global, {"9.255.255.255", "11.0.0.0", "126.255.255.255", "128.0.0.0", "172.15.255.255",
                                     "172.32.0.0", "100.63.255.255", "100.128.0.0", "223.255.255.255", "2001:db8::1"});
}

TEST_CASE("an IPv6 address that leads to an IPv4 one has its class") {
  check_class(AddressClass::loopback, {"::ffff:127.0.0.1", "64:ff9b::7f00:1", "2002:7f00:1::"});
  check_class(AddressClass::global, {"::ffff:203.0.113.1", "64:ff9b::203.0.113.1"});
}

TEST_CASE("a wildcard covers the names under a domain and no others") {
  const AllowedHosts hosts = allowing({"*.Example.com"});
  for (const char* target : {"a.example.com:443", "a.b.EXAMPLE.com.:80"}) CHECK(allows(hosts, target));
  for (const char* target : {"example.com:443", "badexample.com:443", "a.example.com.bad.invalid:443"}) {
    CHECK_FALSE(allows(hosts, target));
  }
}

TEST_CASE("a port narrows a host, and an address is the same however it is spelt") {
  const AllowedHosts hosts = allowing({"example.com:443", "[::ffff:10.0.0.1]:80", "FD00::1"});
  for (const char* target : {"example.com:443", "10.0.0.1:80", "[fd00:0::1]:22"}) CHECK(allows(hosts, target));
  for (const char* target : {"example.com:80", "a.example.com:443", "10.0.0.1:81", "167772161:80"}) {
    CHECK_FALSE(allows(hosts, target));
  }
}

TEST_CASE("an allowed name leads to an address that is not global only if that is allowed too") {
  const AllowedHosts hosts = allowing({"example.com", "10.0.0.1:80"});
  CHECK(hosts.allows_resolved(address("203.0.113.1"), 80));
  CHECK(hosts.allows_resolved(address("10.0.0.1"), 80));
  CHECK_FALSE(hosts.allows_resolved(address("10.0.0.1"), 81));
  for (const char* text : {"10.0.0.2", "127.0.0.1", "169.254.0.1", "0.0.0.0", "::1"}) {
    CHECK_FALSE(hosts.allows_resolved(address(text), 80));
  }
}

TEST_CASE("what is not HOST[:PORT] cannot be allowed") {
  for (const char* pattern : {"", "*", "a.*.com", "*.10.0.0.1", "a:0", "a:65536", "a:", "a/b", "u@a", "[a]", "a..b"}) {
    CHECK_THROWS_AS(allowing({pattern}), Error);
  }
}

TEST_CASE("a plain request goes on for its target alone, without the proxy's fields") {
  const auto request = ProxyRequest::parse(
      "GET HTTP://Example.com?q HTTP/1.1\r\nhost: other\r\nProxy-Connection: a\r\nConnection: b\r\nAccept: c\r\n\r\n");
  REQUIRE(request);
  CHECK(request->target.text() == "example.com:80");
  CHECK(request->head == "GET /?q HTTP/1.1\r\nHost: example.com\r\nAccept: c\r\nConnection: close\r\n\r\n");
}

TEST_CASE("a request whose target is not plain is malformed") {
  for (const std::string& start :
       Texts{"", "GET / HTTP/1.1", "GET https://a/ HTTP/1.1", "GET http://a@b/ HTTP/1.1", "GET http://a\\b/ HTTP/1.1",
             "CONNECT a HTTP/1.1", "CONNECT a:1 HTTP/2", "GET http://a/ HTTP/1.1\r\nX: y\nHost: b",
             "GET http://a/ HTTP/1.1\r\nHost : b"}) {
    CHECK_FALSE_MESSAGE(ProxyRequest::parse(start + "\r\n\r\n"), start);
  }
}

}  // namespace
}  // namespace stage::sandbox
