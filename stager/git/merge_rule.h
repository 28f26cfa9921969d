#pragma once

#include <string>
#include <string_view>

namespace stage::stager {

// How git would merge one file of a real work tree. See gitattributes(5).
struct MergeRule {
  enum class Way { lines, both_sides, never, driver };

  Way way = Way::lines;  // `both_sides` is git's "union", and `never` its "binary"
  unsigned short marker_size = 7;
  // These are set only for Way::driver.
  std::string name;
  std::string command;
  std::string top;   // the top directory of the work tree
  std::string path;  // the file's path relative to `top`
};

// Returns the rule for an absolute path, from the real attributes and configuration. Throws Error if a merge attribute
// may apply and git cannot say which.
MergeRule find_merge_rule(const std::string& file);

struct DriverResult {
  std::string text;
  int status = 0;  // from 1 to 125 if `text` has conflicts; above that, the driver has failed
};

// Runs the rule's driver on temporary files, with the workspace's version as git's "ours".
DriverResult run_merge_driver(const MergeRule& rule, std::string_view base, std::string_view workspace,
                              std::string_view stage);

}  // namespace stage::stager
