#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/files.h"
#include "policy/policy.h"

namespace stage::policy {

// What some work did with one path, leaving out what it was denied.
struct Use {
  bool exists = false;        // a request succeeded
  bool is_directory = false;  // it was listed
  bool written = false;       // changed, or an attempt to, or opened for writing
  bool replaced = false;      // made, removed or renamed as a directory may be, which concerns all under it
};

// Draws the tightest policy under which the same work would pass.
class Suggestion {
 public:
  // The rules that the work ran under. What `warn` rules match counts as secret.
  explicit Suggestion(const Rules& rules);

  void note(const std::string& path, const Use& use);

  // `list` gives the entries of a workspace directory. It is asked only if the work touched some of a rule's secrets.
  using List = std::function<std::vector<DirectoryEntry>(const std::string& directory)>;
  Rules rules(const List& list) const;

 private:
  struct Directory {
    std::string path;  // as it was first spelled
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
  std::set<uint32_t> touched_rules_;  // of secrets_
  // Both by path in lower case, since rules ignore case.
  std::set<std::string> touched_secrets_;
  std::map<std::string, Directory, std::less<>> directories_;
};

}  // namespace stage::policy
