#include "policy/kept_guards.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/codec.h"
#include "base/error.h"
#include "base/files.h"
#include "base/sealed.h"
#include "base/text.h"
#include "policy/sources.h"

namespace stage::policy {
namespace {

constexpr std::string_view kFileName = "guards";
constexpr std::string_view kCopyName = "guards.copy";

// The bytes of `guards`, or of its second copy if only that one is sound. Nothing if the stage was never mounted.
std::optional<std::string> read_either_copy(const store::Stage& stage) {
  auto bytes = read_file_if_present(stage.file(kFileName));
  if (bytes && unseal(*bytes)) return bytes;
  auto copy = read_file_if_present(stage.file(kCopyName));
  if (!copy) return bytes;
  // A stage with a copy has a checksum in both files, so an empty or missing `guards` cannot stand for the defaults.
  if (!unseal(*copy)) Decoder::malformed();
  return copy;
}

// Returns the stored guards, or nullopt if the stage has never been mounted.
std::optional<Rules> read_kept(const store::Stage& stage) {
  try {
    const auto bytes = read_either_copy(stage);
    if (!bytes) return std::nullopt;
    // An empty file stands for the defaults. It need not be synced, since a power cut can leave nothing worse than an
    // empty file.
    if (bytes->empty()) {
      Rules rules;
      add_defaults(rules);
      return rules;
    }
    // Format 1 stored the rules without a checksum.
    const auto payload = bytes->starts_with('#') ? unseal(*bytes) : *bytes;
    if (!payload) Decoder::malformed();
    return decode_rules(*payload);
  } catch (const Error& error) {
    if (error.cause() != EBADMSG) throw;
    const std::string path = stage.file(kFileName);
    throw Error(fmt::format("the guard rules that this stage was mounted with are damaged: {}", printable(path)),
                fmt::format("go on with today's rules alone: rm {}*", shell_quoted(path)));
  }
}

// Rules are only ever added, and the copy is written first. So after a crash the copy lacks no rule that `guards` has.
void write_both_copies(const std::string& directory, const Rules& rules) {
  const std::string bytes = seal(encode_rules(rules));
  for (const std::string_view name : {kCopyName, kFileName}) replace_file(join(directory, name), bytes);
}

// Adds the guards of `more` that `rules` lacks, and returns true if there were any. The tool guards are left out, since
// they are added wherever the other defaults are.
bool add_missing_guards(Rules& rules, const Rules& more) {
  // The key includes whether a rule is a default: "**/.git" spares git's everyday files as a default, but not as a
  // user's rule.
  std::set<std::pair<std::string, bool>> known;
  for (const Rule& rule : rules) {
    if (rule.rule_class == Class::guard) known.emplace(rule.pattern, is_default_guard(rule));
  }
  const size_t before = rules.size();
  for (const Rule& rule : more) {
    if (rule.rule_class != Class::guard || is_tool_guard(rule)) continue;
    if (known.emplace(rule.pattern, is_default_guard(rule)).second) {
      add_rule(rules, Class::guard, rule.pattern, rule.source, rule.line);
    }
  }
  return rules.size() > before;
}

}  // namespace

void keep_guards(const store::Stage& stage, const Rules& rules) {
  const std::optional<Rules> before = read_kept(stage);
  Rules kept = before.value_or(Rules());
  if (!add_missing_guards(kept, rules) && before) return;
  if (!before && !kept.empty() && std::all_of(kept.begin(), kept.end(), is_default_guard)) {
    open_at(AT_FDCWD, stage.file(kFileName), O_WRONLY | O_CREAT);  // An empty file needs no sync.
  } else {
    write_both_copies(stage.directory(), kept);
  }
}

void copy_kept_guards(const store::Stage& from, const std::string& directory) {
  // Damage is copied too, so that the fork refuses to apply wherever its source would.
  for (const std::string_view name : {kCopyName, kFileName}) {
    const auto bytes = read_file_if_present(from.file(name));
    if (bytes) replace_file(join(directory, name), *bytes, !bytes->empty());
  }
}

std::vector<std::string> damaged_guard_files(const store::Stage& stage) {
  read_kept(stage);
  std::vector<std::string> files;
  if (!exists(stage.file(kCopyName))) return files;
  for (const std::string_view name : {kFileName, kCopyName}) {
    if (!unseal(read_file_if_present(stage.file(name)).value_or(""))) files.push_back(stage.file(name));
  }
  return files;
}

void repair_guard_files(const store::Stage& stage) {
  if (!damaged_guard_files(stage).empty()) write_both_copies(stage.directory(), read_kept(stage).value());
}

void add_kept_guards(Rules& rules, const store::Stage& stage) {
  const std::optional<Rules> kept = read_kept(stage);
  if (!kept) return;
  const bool keeps_defaults = has_default_guards(*kept);
  Rules all;
  for (Rule& rule : rules) {
    if (is_tool_guard(rule) || (is_default_guard(rule) && !keeps_defaults)) continue;
    add_rule(all, rule.rule_class, std::move(rule.pattern), std::move(rule.source), rule.line);
  }
  add_missing_guards(all, *kept);
  if (keeps_defaults) add_tool_guards(all);
  rules = std::move(all);
}

}  // namespace stage::policy
