#include "stager/pin/tree_index.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"
#include "stager/git/binary.h"
#include "stager/git/command.h"
#include "stager/pin/object_hash.h"

// The format is in gitformat-index(5).
namespace stage::stager {
namespace {

constexpr uint64_t kExtended = 0x4000;
constexpr uint64_t kSkipWorkTree = 0x4000;
constexpr size_t kLongestLength = 0x0fff;

std::string_view take_word(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  const std::string_view word = text.substr(0, text.find(' '));
  text.remove_prefix(word.size());
  return word;
}

void append_row(std::string& bytes, const TreeItem& item, const layer::Version& version) {
  const size_t start = bytes.size();
  const layer::Attributes& file = version.attributes;
  for (const uint64_t field :
       std::initializer_list<uint64_t>{static_cast<uint64_t>(file.ctime.seconds()), file.ctime.nanoseconds(),
                                       static_cast<uint64_t>(file.mtime.seconds()), file.mtime.nanoseconds(), 0,
                                       version.identity.inode, item.mode, file.uid, file.gid, file.size}) {
    append_number(bytes, field & UINT32_MAX, 4);
  }
  append_id(bytes, item.id, item.id.size() / 2);
  append_number(bytes, std::min(item.path.size(), kLongestLength) | (item.is_left_out ? kExtended : 0), 2);
  if (item.is_left_out) append_number(bytes, kSkipWorkTree, 2);
  bytes += item.path;
  bytes.append(8 - (bytes.size() - start) % 8, '\0');
}

// Builds the index's TREE extension. For each tree, parents first, it holds the name, the number of index entries under
// it, the number of subtrees, and the id.
std::string tree_extension(std::span<const TreeItem> items, std::string_view root_tree) {
  struct Tree {
    std::string_view path, id;
    size_t rows = 0, subtrees = 0;
  };
  std::vector<Tree> trees{{"", root_tree}};
  std::vector<size_t> open{0};
  for (const TreeItem& item : items) {
    while (trees[open.back()].path != parent_of(item.path)) open.pop_back();
    if (item.is_tree()) {
      ++trees[open.back()].subtrees;
      open.push_back(trees.size());
      trees.push_back({item.path, item.id});
    } else {
      for (const size_t above : open) ++trees[above].rows;
    }
  }
  std::string bytes;
  for (const Tree& tree : trees) {
    bytes += fmt::format("{}{}{} {}\n", std::string_view(name_of(tree.path)), '\0', tree.rows, tree.subtrees);
    append_id(bytes, tree.id, tree.id.size() / 2);
  }
  return bytes;
}

}  // namespace

std::vector<TreeItem> parse_tree_listing(std::string_view listing) {
  std::vector<TreeItem> items;
  std::vector<std::string_view> open{""};
  for (const std::string_view line : split(listing, '\0')) {
    std::string_view fields = line.substr(0, line.find('\t'));
    TreeItem& item = items.emplace_back(TreeItem{line.substr(std::min(fields.size() + 1, line.size()))});
    const std::string_view mode = take_word(fields);
    std::from_chars(mode.begin(), mode.end(), item.mode, 8);
    take_word(fields);
    item.id = take_word(fields);
    const std::string_view size = take_word(fields);
    if (uint64_t bytes = 0; std::from_chars(size.begin(), size.end(), bytes).ec == std::errc()) item.size = bytes;

    // A forged tree could name a place outside the work tree, or in its git directory.
    const Name name = name_of(item.path);
    while (!open.empty() && open.back() != parent_of(item.path)) open.pop_back();
    if (open.empty() || !is_valid_name(name) || (name.size() == 4 && lower_case(name) == ".git")) {
      throw Error(fmt::format("the commit has the path {}, which git would not check out", printable(item.path)),
                  "name another commit");
    }
    if (item.is_tree()) open.push_back(item.path);
  }
  return items;
}

std::string write_index(std::span<const TreeItem> items, std::string_view root_tree, const KnownVersion& version_of) {
  std::string bytes = "DIRC";
  append_number(bytes, std::ranges::any_of(items, &TreeItem::is_left_out) ? 3 : 2, 4);
  append_number(bytes, items.size() - std::ranges::count_if(items, &TreeItem::is_tree), 4);
  for (const TreeItem& item : items) {
    if (item.is_tree()) continue;
    const layer::Version* version = version_of(item);
    append_row(bytes, item, version != nullptr ? *version : layer::Version());
  }
  const std::string trees = tree_extension(items, root_tree);
  bytes += "TREE";
  append_number(bytes, trees.size(), 4);
  bytes += trees;
  bytes += index_checksum(bytes, root_tree.size() > 40);
  return bytes;
}

}  // namespace stage::stager
