#pragma once

#include <array>
#include <string>

#include "base/json_reader.h"
#include "policy/policy.h"

// Where rules come from. These only add to a list; the caller reads the files.
namespace stage::policy {

// In the order in which a policy file lists them.
inline constexpr std::array kClasses{Class::deny, Class::ask, Class::readonly, Class::warn, Class::allow, Class::guard};

// The defaults that come before all other sources. Their ids are fixed, so nothing may be added to them.
void add_defaults(Rules& rules);
// The other default guards. They come after all sources, so that a longer list changes the id of no user's rule.
void add_tool_guards(Rules& rules);
bool is_tool_guard(const Rule& rule);
// Of either list.
bool is_default_guard(const Rule& rule);
// Whether the rules include the default `guard` list.
bool has_default_guards(const Rules& rules);

enum class Trust { full, tighten_only };
// Adds the rules of a policy file, or throws a usage error that names the line. Returns the line of the `allow` rules
// that it ignored for want of trust, or 0.
int add_policy_file(Rules& rules, const JsonValue& document, const std::string& path, Trust trust);

}  // namespace stage::policy
