#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/files.h"
#include "policy/policy.h"

namespace stage::policy {

// What the observed programs did with one path, not counting requests that were denied.
struct Use {
  bool exists = false;        // a request succeeded
  bool is_directory = false;  // it was listed
  bool written = false;       // it was changed, or opened for writing, or a change was tried
  bool replaced = false;      // it was made, removed or renamed; for a directory that affects all under it
};

// Builds the tightest policy under which the same work would still pass, for `policy suggest`.
class Suggestion {
 public:
  // `rules` are those that the work ran under. What their `warn` rules match counts as secret.
  explicit Suggestion(const Rules& rules);

  void note(const std::string& path, const Use& use);

  // `list` returns the entries of a workspace directory. It is called only if the work touched a secret, to find the
  // others under the same rule.
  using List = std::function<std::vector<DirectoryEntry>(const std::string& directory)>;
  Rules rules(const List& list) const;

 private:
  struct Directory {
    std::string path;  // in the letter case in which it was first seen
    bool exists = false;
    bool holds_writes = false;
    bool replaced = false;
  };

  Directory& directory(std::string_view path);
  bool can_be_readonly(const std::string& key) const;
  void add_untouched_secrets(const std::string& directory, const Position& position, const List& list,
                             std::vector<std::string>& paths) const;

  Rules given_;
  Rules secrets_;
  Matcher secret_matcher_;
  std::set<uint32_t> touched_rules_;  // indices into secrets_
  // Both are keyed by the path in lower case, since rules ignore case.
  std::set<std::string> touched_secrets_;
  std::map<std::string, Directory, std::less<>> directories_;
};

}  // namespace stage::policy
