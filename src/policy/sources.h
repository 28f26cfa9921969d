#pragma once

#include <array>
#include <string>

#include "base/json_reader.h"
#include "policy/policy.h"

// Where rules come from. These only add to a list; the caller reads the files.
namespace stage::policy {

// In the order in which a policy file lists them.
inline constexpr std::array kClasses{Class::deny, Class::ask, Class::readonly, Class::warn, Class::allow, Class::guard};

void add_defaults(Rules& rules);
bool is_default_guard(const Rule& rule);
// Whether the rules include the default `guard` list.
bool has_default_guards(const Rules& rules);

enum class Trust { full, tighten_only };
// Adds the rules of a policy file, or throws a usage error that names the line. Returns the line of the `allow` rules
// that it ignored for want of trust, or 0.
int add_policy_file(Rules& rules, const JsonValue& document, const std::string& path, Trust trust);

}  // namespace stage::policy
