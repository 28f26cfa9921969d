#include "stager/run/base_url.h"

#include <string>

#include "base/text.h"

namespace stage::run {

std::optional<sandbox::Endpoint> host_of_url(std::string_view url) {
  constexpr uint16_t kHttp = 80;
  constexpr uint16_t kHttps = 443;
  uint16_t port = 0;
  if (const size_t end = url.find("://"); end != std::string_view::npos) {
    const std::string scheme = lower_case(url.substr(0, end));
    port = scheme == "https" || scheme == "wss" ? kHttps : scheme == "http" || scheme == "ws" ? kHttp : 0;
    if (port == 0) return std::nullopt;
    url.remove_prefix(end + 3);
  }
  url = url.substr(0, url.find_first_of("/?#\\"));
  if (const size_t at = url.rfind('@'); at != std::string_view::npos) url.remove_prefix(at + 1);
  auto host = sandbox::Endpoint::parse(url);
  if (host && host->port == 0) host->port = port;
  return host && host->port != 0 ? host : std::nullopt;
}

bool is_link_local(const sandbox::Endpoint& host) {
  const auto address = sandbox::Address::parse(host.host);
  return address && class_of(*address) == sandbox::AddressClass::link_local;
}

bool names_base_url(std::string_view variable) {
  return variable.ends_with("BASE_URL") || variable.ends_with("API_BASE") || variable.ends_with("API_URL") ||
         variable.ends_with("ENDPOINT");
}

}  // namespace stage::run
