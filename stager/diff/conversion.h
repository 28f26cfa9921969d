#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stager/diff/patch_text.h"
#include "stager/git/settings.h"

namespace stage {
class TemporaryDirectory;
}

namespace stage::stager {

// `git apply` does not patch a file's own bytes. It converts them as `git add` would (a clean filter, line ends, an
// encoding), patches that, and converts the result as `git checkout` would. This gives a patch the two texts that git
// needs, by the workspace's own attributes and configuration.
class Conversion {
 public:
  // Runs git once or twice if the workspace is in a repository.
  Conversion(const std::string& workspace, const Deltas& prepared);
  ~Conversion();

  // False if git treats both names of a file alike, so that it can move the file without being told its contents.
  bool differs_by_name(const Delta& delta) const;
  // Replaces the texts with those that git needs. If git would not arrive at the staged bytes, it adds a warning.
  void convert(const Delta& delta, Texts& texts);

  // Safe for a terminal. Each names a file that `git apply` may refuse, or write with other bytes.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  // What git does to one file.
  struct Rule {
    std::string filter;  // its name, if the configuration has such a filter
    bool is_lfs = false;
    std::string recoding;  // the `ident` and `working-tree-encoding` attributes
    bool reads_crlf = false;
    bool writes_crlf = false;
    bool only_if_text = false;  // `reads_crlf` and `writes_crlf` do not apply to a binary file

    bool operator==(const Rule&) const = default;
  };

  Rule read_rule(GitAttributes attributes);
  const Rule& rule_of(const std::optional<Side>& side) const;
  std::string as_added(const Side& side, const std::string& bytes);
  std::string as_checked_out(const Side& side, const std::string& bytes);
  std::string through_git(const std::string& bytes, const std::string& on_the_way_in,
                          const std::string& on_the_way_out);
  bool choose_texts(const Delta& delta, Texts& texts);

  std::optional<GitSettings> settings_;
  std::string prefix_;                 // the workspace's path in its git work tree
  std::map<std::string, Rule> rules_;  // by path in the workspace
  std::unique_ptr<TemporaryDirectory> objects_;
  std::vector<std::string> warnings_;
};

// The files whose plain patch `git apply` may refuse, since a filter or an encoding converts them. It runs git only if
// an attributes file has such a line.
std::vector<std::string> filtered_paths(const std::string& workspace, const Deltas& prepared);

}  // namespace stage::stager
