#include "base/mount_table.h"

#include <fcntl.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"

namespace stage {
namespace {

constexpr const char* kMountInfo = "/proc/self/mountinfo";

// The kernel writes a space, tab, newline or backslash as three octal digits.
std::string unescape(std::string_view field) {
  std::string text;
  for (size_t at = 0; at < field.size(); ++at) {
    if (field[at] == '\\' && at + 3 < field.size()) {
      text += static_cast<char>((field[at + 1] - '0') * 64 + (field[at + 2] - '0') * 8 + (field[at + 3] - '0'));
      at += 3;
    } else {
      text += field[at];
    }
  }
  return text;
}

}  // namespace

std::vector<MountEntry> mount_table() {
  return parse_mount_table(read_file_if_present(kMountInfo).value_or(""));
}

// A line is "ID PARENT DEVICE ROOT MOUNT_POINT OPTIONS [TAG...] - TYPE SOURCE OPTIONS"; see proc(5).
std::vector<MountEntry> parse_mount_table(std::string_view mountinfo) {
  std::vector<MountEntry> table;
  for (const std::string_view line : split(mountinfo)) {
    const std::vector<std::string_view> fields = split(line, ' ');
    const auto dash = std::find(fields.begin(), fields.end(), "-");
    if (dash - fields.begin() < 6 || fields.end() - dash < 3) continue;
    table.push_back({.mount_point = unescape(fields[4]),
                     .type = unescape(dash[1]),
                     .source = unescape(dash[2]),
                     .device = std::string(fields[2]),
                     .root = unescape(fields[3]),
                     .line = std::string(line)});
  }
  return table;
}

Fd watch_mount_table() {
  return open_at(AT_FDCWD, kMountInfo, O_RDONLY);
}

}  // namespace stage
