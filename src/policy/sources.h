#pragma once

#include <array>
#include <string>

#include "base/json_reader.h"
#include "policy/policy.h"

// The sources of rules: the defaults and policy files. These functions only add to a list; the caller reads the files.
namespace stage::policy {

// The classes, in the order in which a policy file lists them.
inline constexpr std::array kClasses{Class::deny, Class::ask, Class::readonly, Class::warn, Class::allow, Class::guard};

// Adds the default rules that come before all other sources. Never add to that list: it would renumber the users'
// rules.
void add_defaults(Rules& rules);
// Adds the other default guards, for the files of tools. They come after all sources, so that a longer list changes the
// id of no user's rule.
void add_tool_guards(Rules& rules);
bool is_tool_guard(const Rule& rule);
// True for a guard from either list of defaults.
bool is_default_guard(const Rule& rule);
// True if the rules include the default guards.
bool has_default_guards(const Rules& rules);

enum class Trust { full, tighten_only };
// Adds the rules of a policy file, or throws a usage error that names the line. With Trust::tighten_only it ignores
// `allow` rules, and returns their line; otherwise it returns 0.
int add_policy_file(Rules& rules, const JsonValue& document, const std::string& path, Trust trust);

}  // namespace stage::policy
