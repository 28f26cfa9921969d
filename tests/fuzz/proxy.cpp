#include <string>

#include "base/text.h"
#include "sandbox/proxy_request.h"
#include "tests/fuzz/fuzz.h"

namespace stage::fuzz {
namespace {

using sandbox::ProxyRequest;

size_t count_in(std::string_view text, std::string_view part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

// Whatever the client wrote, what goes on is one request, and for the target that was checked.
void check_request(const ProxyRequest& request) {
  const auto target = sandbox::Endpoint::parse(request.target.text());
  expect(target && target->host == request.target.host && target->port != 0, "a target can be written and read again");
  if (request.tunnel) return expect(request.head.empty(), "a tunnel has no head");
  const std::string head = lower_case(request.head);
  expect(head.find("\r\n\r\n") == head.size() - 4, "a head ends at its first empty line");
  expect(count_in(head, "\r") == count_in(head, "\r\n") && count_in(head, "\n") == count_in(head, "\r\n"),
         "every line ends in the one way");
  expect(count_in(head, "\r\nhost:") == 1 && count_in(head, "\r\nproxy-") == 0, "the client names no host or proxy");
  expect(!request.body_size || count_in(head, "\r\ntransfer-encoding:") + count_in(head, "\r\nupgrade:") == 0,
         "a size is given only where nothing else could end the body");
  const auto again = ProxyRequest::parse(request.head_for_proxy(""));
  expect(
      again && !again->tunnel && again->target.text() == request.target.text() && again->body_size == request.body_size,
      "another proxy gets a request for the same target");
}

void read_head(const std::string& head) {
  if (const auto request = ProxyRequest::parse(head)) check_request(*request);
  if (const auto request = ProxyRequest::parse_for({"a.test", sandbox::kHttpPort}, head)) {
    expect(request->target.text() == "a.test:80", "a request does not choose a target that is known");
    check_request(*request);
  }
}

}  // namespace
}  // namespace stage::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using stage::fuzz::read_head;
  const std::string bytes(stage::fuzz::bytes_of(data, size));
  read_head(bytes);
  // So that a mutation need not first find a request that is right.
  read_head("CONNECT " + bytes + " HTTP/1.1\r\n\r\n");
  read_head("GET http://" + bytes + " HTTP/1.1\r\n\r\n");
  read_head("POST http://a.test/ HTTP/1.1\r\n" + bytes + "\r\n\r\n");
  read_head("PUT / HTTP/1.0\r\nContent-Length:" + bytes + "\r\n\r\n");
  return 0;
}
