#pragma once

#include <optional>
#include <string_view>

#include "sandbox/hosts.h"

namespace stage::run {

// The host and port of an http, https, ws or wss URL, or of a bare HOST:PORT.
std::optional<sandbox::Endpoint> host_of_url(std::string_view url);
// Clouds serve a machine's credentials at a link-local address, so a base-URL variable never gets such a host allowed.
bool is_link_local(const sandbox::Endpoint& host);
// True for a name like OPENAI_BASE_URL.
bool names_base_url(std::string_view variable);

}  // namespace stage::run
