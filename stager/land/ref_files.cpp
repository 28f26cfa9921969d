#include "stager/land/ref_files.h"

#include <fmt/core.h>

#include <sstream>

#include "base/error.h"
#include "base/text.h"
#include "stager/git/binary.h"
#include "stager/git/refs.h"

namespace stage::stager {
namespace {

std::string list_of(const std::string& checkout) {
  return join(checkout, "reftable/tables.list");
}

Reftable::LogEntry log_entry(const RefValue& old, const std::string& now, const Reason& reason) {
  const std::string& identity = reason.identity;
  const size_t open = identity.find('<');
  const size_t close = identity.find('>', open);
  Reftable::LogEntry entry{old.value_or(""), now, {}, 0, reason.message + "\n"};
  int zone = 0;
  std::istringstream(identity.substr(close + 1)) >> entry.time >> zone;
  for (const std::string& text : {identity.substr(0, open - 1), identity.substr(open + 1, close - open - 1)}) {
    append_varint(entry.author, text.size());
    entry.author += text;
  }
  append_varint(entry.author, entry.time);
  append_number(entry.author, static_cast<uint16_t>(zone), 2);
  return entry;
}

}  // namespace

RefFiles::RefFiles(Read read) : read_(std::move(read)), uses_reftable_(read_(list_of("")).has_value()) {}

std::optional<std::string> RefFiles::read(const std::string& name) const {
  const auto edit = edits_.find(name);
  return edit != edits_.end() ? edit->second : read_(name);
}

Reftable RefFiles::stack_of(const std::string& checkout) const {
  auto stack = read_stack([&](std::string_view name) { return read(join(join(checkout, "reftable"), name)); });
  if (!stack) throw Error("git's tables of refs cannot be read; nothing was changed", "if git is at work, try again");
  return std::move(*stack);
}

RefValue RefFiles::value(const std::string& name) const {
  if (uses_reftable_) {
    const auto [checkout, inner] = split_checkout(name);
    const Reftable stack = stack_of(checkout);
    return stack.refs.contains(inner) ? stack.refs.at(inner).value : std::nullopt;
  }
  if (auto loose = parse_ref(read(name))) return loose;
  const PackedRefs packed = parse_packed_refs(read("packed-refs").value_or(""));
  return packed.contains(name) ? RefValue(packed.at(name)) : std::nullopt;
}

std::vector<std::string> RefFiles::files_of(const std::string& name) const {
  if (!uses_reftable_) return read(name) ? std::vector{name} : std::vector<std::string>{name, "packed-refs"};
  std::vector<std::string> files{list_of(split_checkout(name).first)};
  const std::string list = read(files[0]).value_or("");
  for (const std::string_view table : split(list)) files.push_back(join(parent_of(files[0]), table));
  return files;
}

void RefFiles::set(const std::string& name, const RefValue& wanted, const Reason& reason, const std::string& head) {
  uses_reftable_ ? set_in_tables(name, wanted, reason, head) : set_in_files(name, wanted, reason, head);
}

void RefFiles::set_in_files(const std::string& name, const RefValue& wanted, const Reason& reason,
                            const std::string& head) {
  const auto log_of = [](const std::string& ref) {
    const auto [checkout, inner] = split_checkout(ref);
    return join(checkout, "logs/" + inner);
  };
  if (!wanted) {
    edits_[name] = edits_[log_of(name)] = std::nullopt;
    const std::string packed = read("packed-refs").value_or("");
    if (parse_packed_refs(packed).contains(name)) edits_["packed-refs"] = without_packed_ref(packed, name);
    return;
  }
  const std::string line = fmt::format("{} {} {}\t{}\n", value(name).value_or(std::string(wanted->size(), '0')),
                                       *wanted, reason.identity, reason.message);
  edits_[name] = *wanted + "\n";
  for (const std::string& logged : {name, head}) {
    if (logged.empty()) continue;
    std::string log = read(log_of(logged)).value_or("") + line;
    edits_[log_of(logged)] = std::move(log);
  }
}

// Adds one table to each reftable that changes. A linked worktree has a reftable of its own for its HEAD.
void RefFiles::set_in_tables(const std::string& name, const RefValue& wanted, const Reason& reason,
                             const std::string& head) {
  const RefValue old = value(name);
  std::map<std::string, Reftable> tables;
  for (const std::string& logged : {name, head}) {
    if (logged.empty()) continue;
    const auto [checkout, inner] = split_checkout(logged);
    Reftable stack = stack_of(checkout);
    const uint64_t index = stack.last_index + 1;
    Reftable& table = tables.try_emplace(checkout, Reftable{stack.hash_size, index, index}).first->second;
    if (logged == name) table.refs[inner] = {index, wanted};
    if (wanted) {
      table.logs[inner][index] = log_entry(old, *wanted, reason);
    } else if (logged == name) {
      for (const auto& [at, entry] : stack.logs[inner]) table.logs[inner][at].reset();
    } else if (table.refs.empty()) {
      tables.erase(checkout);
    }
  }
  for (const auto& [checkout, table] : tables) {
    const std::string file = reftable_name(table);
    std::string list = read(list_of(checkout)).value_or("") + file + "\n";
    edits_[join(parent_of(list_of(checkout)), file)] = write_reftable(table);
    edits_[list_of(checkout)] = std::move(list);
  }
}

}  // namespace stage::stager
