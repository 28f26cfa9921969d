#include "sandbox/environment.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/error.h"
#include "base/text.h"
#include "sandbox/proxy.h"

namespace stage::sandbox {
namespace {

constexpr std::array<std::string_view, 10> kProjected{"COLORTERM", "HOME", "LANG",  "LC_ALL", "LC_CTYPE",
                                                      "LOGNAME",   "PATH", "SHELL", "TERM",   "USER"};
// A shorter value is not redacted, since it would match ordinary output by chance.
constexpr size_t kShortestSecret = 6;

void add_once(std::vector<std::string>& keys, const std::string& key) {
  if (std::find(keys.begin(), keys.end(), key) == keys.end()) keys.push_back(key);
}

}  // namespace

bool sounds_secret(std::string_view key) {
  constexpr std::array kWords{"key", "token", "secret", "pass", "credential"};
  const std::string name = lower_case(key);
  return std::any_of(kWords.begin(), kWords.end(),
                     [&](const char* word) { return name.find(word) != std::string::npos; });
}

Environment::Environment(bool inherit) : inherits_(inherit) {
  for (const std::string_view key : kProjected) project(key);
  for (char** entry = environ; inherit && *entry != nullptr; ++entry) {
    const std::string_view assignment = *entry;
    const size_t equals = assignment.find('=');
    if (equals == std::string_view::npos) continue;
    const std::string key(assignment.substr(0, equals));
    values_[key] = assignment.substr(equals + 1);
    if (sounds_secret(key)) secrets_[key] = values_[key];
  }
}

void Environment::project(std::string_view assignment) {
  const std::string key(assignment.substr(0, assignment.find('=')));
  if (key.empty() || key.find_first_of(std::string_view(" \t\n\0", 4)) != std::string::npos) {
    throw Error(fmt::format("'{}' is not the name of an environment variable", printable(key)),
                "write --env KEY or --env KEY=VALUE", ExitCode::usage);
  }
  add_once(projected_, key);
  if (key.size() < assignment.size()) {
    values_[key] = assignment.substr(key.size() + 1);
  } else if (const char* host_value = std::getenv(key.c_str())) {  // NOLINT(concurrency-mt-unsafe): never changed
    values_[key] = host_value;
  }
  const bool is_ordinary = std::find(kProjected.begin(), kProjected.end(), key) != kProjected.end();
  if (!is_ordinary && values_.contains(key)) secrets_[key] = values_[key];
}

void Environment::inject(const std::string& key, std::string value) {
  add_once(injected_, key);
  values_[key] = std::move(value);
}

void Environment::set_in_git(const std::string& key, std::string value) {
  const unsigned long count = std::strtoul(this->value("GIT_CONFIG_COUNT").value_or("0").c_str(), nullptr, 10);
  inject(fmt::format("GIT_CONFIG_KEY_{}", count), key);
  inject(fmt::format("GIT_CONFIG_VALUE_{}", count), std::move(value));
  inject("GIT_CONFIG_COUNT", std::to_string(count + 1));
}

void Environment::inject_proxy(const AllowedHosts& hosts) {
  const auto inject_both_cases = [&](const char* key, const std::string& text) {
    inject(key, text);
    inject(lower_case(key), text);
  };
  for (const char* key : {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}) {
    inject_both_cases(key, fmt::format("http://127.0.0.1:{}", kProxyPort));
  }
  inject_both_cases("NO_PROXY", hosts.opens_all_loopback_ports() ? "" : "localhost,127.0.0.1,::1");
}

std::optional<std::string> Environment::value(const std::string& key) const {
  const auto found = values_.find(key);
  return found == values_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::string> Environment::assignments() const {
  std::vector<std::string> assignments;
  assignments.reserve(values_.size());
  for (const auto& [key, text] : values_) assignments.push_back(fmt::format("{}={}", key, text));
  return assignments;
}

std::string Environment::redact(std::string text) const {
  // The longest secret is replaced first, since one secret may contain another.
  std::vector<std::pair<std::string, std::string>> secrets(secrets_.begin(), secrets_.end());
  std::stable_sort(secrets.begin(), secrets.end(),
                   [](const auto& a, const auto& b) { return a.second.size() > b.second.size(); });
  for (const auto& [key, secret] : secrets) {
    if (secret.size() < kShortestSecret) break;
    std::string redacted;
    size_t done = 0;
    for (size_t at = text.find(secret); at != std::string::npos; at = text.find(secret, done)) {
      redacted.append(text, done, at - done).append("${").append(key).append("}");
      done = at + secret.size();
    }
    text = redacted.append(text, done);
  }
  return text;
}

}  // namespace stage::sandbox
