#pragma once

#include <algorithm>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "state/lower.h"
#include "state/state.h"

// A file system of a few names in memory, and what a State shows over it.
namespace stage::layer::test {

// Paths with the same `file` are names of one file.
struct Item {
  uint64_t file = 0;
  uint32_t mode = 0;
  std::string bytes;
  uint32_t changes = 0;  // stands for its times

  bool is_directory() const { return S_ISDIR(mode); }
};
using Tree = std::map<std::string, Item>;

inline uint32_t links_of(const Tree& tree, const Item& item) {
  return std::ranges::count(tree, item.file, [](const auto& entry) { return entry.second.file; });
}

inline bool has_directory(const Tree& tree, std::string_view path) {
  const auto found = tree.find(std::string(path));
  return path.empty() || (found != tree.end() && found->second.is_directory());
}

// Changes trees at random, as a user or an agent would.
class Actor {
 public:
  Actor(uint64_t seed, uint64_t first_file) : random_(seed), next_file_(first_file) {}

  size_t below(size_t limit) { return random_() % limit; }

  void act(Tree& tree, size_t steps) {
    while (steps-- > 0) {
      const std::string path = any_path();
      if (!has_directory(tree, parent_of(path))) continue;
      tree.contains(path) ? change(tree, path) : make(tree, path);
    }
  }

 private:
  std::string any_path() {
    std::string path(1, "abc"[below(3)]);
    for (size_t depth = below(3); depth > 0; --depth) path = join(path, std::string(1, "ab"[below(2)]));
    return path;
  }

  std::string any_bytes() { return {"xyz"[below(3)]}; }

  void make(Tree& tree, const std::string& path) {
    const auto other = tree.find(any_path());
    const size_t kind = below(4);
    if (kind == 0 || other == tree.end()) {
      const bool is_directory = below(2) == 0;
      tree[path] = {next_file_++, is_directory ? S_IFDIR | 0755U : S_IFREG | 0644U, is_directory ? "" : any_bytes()};
    } else if (kind < 3 && !other->second.is_directory()) {
      tree[path] = other->second;
      touch(tree, tree[path]);
    } else if (!is_within(path, other->first)) {
      for (auto& [old, item] : take(tree, std::string(other->first))) tree[path + old] = item;
    }
  }

  void change(Tree& tree, const std::string& path) {
    Item item = tree[path];
    const size_t kind = below(4);
    if (kind == 0) return void(take(tree, path));
    if (kind == 1 || item.is_directory()) item.mode ^= 0010;
    if (kind > 1 && !item.is_directory()) item.bytes = any_bytes();
    if (kind == 3 && !item.is_directory()) tree[path].file = item.file = next_file_++;  // as an editor saves
    touch(tree, item);
  }

  static void touch(Tree& tree, Item item) {
    ++item.changes;
    for (auto& [path, name] : tree) {
      if (name.file == item.file) name = item;
    }
  }

  // Removes the subtree at `top`, and returns it keyed by the rest of each path.
  static Tree take(Tree& tree, const std::string& top) {
    Tree taken;
    std::erase_if(tree, [&](const auto& entry) {
      return is_within(entry.first, top) && taken.emplace(entry.first.substr(top.size()), entry.second).second;
    });
    return taken;
  }

  std::mt19937_64 random_;
  uint64_t next_file_;
};

class MemoryLower : public Lower {
 public:
  Tree tree;

  Blob store(const std::string& bytes) {
    blobs_.push_back(bytes);
    return {.area = 1, .offset = blobs_.size() - 1, .size = bytes.size()};
  }
  const std::string& bytes_of(const Blob& blob) const { return blobs_.at(blob.offset); }

  std::optional<Version> stat(std::string_view path) const override {
    if (path.empty()) return Version{{2}, {.mode = S_IFDIR | 0755, .links = 1}};
    const auto found = tree.find(std::string(path));
    if (found == tree.end()) return std::nullopt;
    const Item& item = found->second;
    // A directory's times are always recent, so that no listing of it is relied on.
    const Time time = item.is_directory() ? Time(INT32_MAX, 0) : Time(item.changes + 1, 0);
    return Version{
        {item.file},
        {.size = item.bytes.size(), .mtime = time, .ctime = time, .mode = item.mode, .links = links_of(tree, item)}};
  }

  std::vector<std::string> list(std::string_view directory) const override {
    std::vector<std::string> names;
    for (const auto& [path, item] : tree) {
      if (parent_of(path) == directory) names.emplace_back(name_of(path));
    }
    return names;
  }

  std::string read_link(std::string_view /*path*/) const override { return {}; }
  Xattrs xattrs(std::string_view /*path*/) const override { return {}; }
  Xattrs xattrs_of_origin(const Origin& /*origin*/) const override { return {}; }
  std::optional<Digest> digest(const Blob& blob) const override { return digest_of(bytes_of(blob)); }

  std::optional<Version> stat_origin(const Origin& origin) const override {
    const auto live = stat(origin.path);
    return live && S_ISDIR(live->attributes.mode) == S_ISDIR(origin.version.attributes.mode) ? live : std::nullopt;
  }

  std::vector<std::string> find_names(std::span<const Origin> links) const override {
    std::vector<std::string> paths;
    for (const auto& [path, item] : tree) {
      const auto inode_of = [](const Origin& link) { return link.version.identity.inode; };
      if (std::ranges::count(links, item.file, inode_of) > 0) paths.push_back(path);
    }
    return paths;
  }

 private:
  std::vector<std::string> blobs_;
};

// A line for each path: its mode, its bytes, its link count, and the first name of its file.
using Picture = std::map<std::string, std::string>;

inline Picture picture_of(const Tree& tree, const std::map<std::string, uint32_t>& links = {}) {
  Picture picture;
  std::map<uint64_t, std::string> first_names;
  for (const auto& [path, item] : tree) {
    picture[path] = std::to_string(item.mode);
    if (item.is_directory()) continue;
    picture[path] += " " + item.bytes + " " +
                     std::to_string(links.contains(path) ? links.at(path) : links_of(tree, item)) + " " +
                     first_names.try_emplace(item.file, path).first->second;
  }
  return picture;
}

// Computes what a State shows over a workspace, by the rules at the top of state.h.
class Viewer {
 public:
  Viewer(const State& state, const MemoryLower& lower) : state_(state), lower_(lower) {
    visit("", state.record(kRootId), "");
  }

  Tree tree;
  std::map<std::string, uint32_t> links;  // as stat would give them

 private:
  static constexpr uint64_t kStaged = uint64_t{1} << 60;

  void visit(const std::string& directory, const Record* staged, const std::optional<std::string>& source) {
    for (const std::string& name : source ? lower_.list(*source) : std::vector<std::string>()) {
      const std::string origin = join(*source, name);
      if (state_.claim(origin) != nullptr || (staged != nullptr && state_.child(staged->id, Name(name)) != nullptr)) {
        continue;
      }
      const std::string path = join(directory, name);
      const Version version = *lower_.stat(origin);
      if (const Record* link = state_.match(version).record) {
        show(path, *link);
        continue;
      }
      links[path] = version.attributes.links;
      if ((tree[path] = lower_.tree.at(origin)).is_directory()) visit(path, nullptr, origin);
    }
    const State::Entries* entries = staged != nullptr ? state_.entries(staged->id) : nullptr;
    for (const auto& [name, id] : entries != nullptr ? *entries : State::Entries()) {
      show(join(directory, name), *state_.record(id));
    }
  }

  void show(const std::string& path, const Record& record) {
    const auto live = record.borrows() ? lower_.stat_origin(*record.origin) : std::nullopt;
    const Attributes attributes = live ? merge_attributes(record, live->attributes) : record.attributes;
    Item& item = tree[path] = {kStaged + record.id, attributes.mode};
    links[path] = attributes.links;
    if (record.is_directory()) {
      return visit(path, &record, record.borrows() ? std::optional(record.origin->path) : std::nullopt);
    }
    item.bytes = !record.borrows() ? lower_.bytes_of(record.blob)
                 : live            ? lower_.tree.at(record.origin->path).bytes
                                   : "lost";
  }

  const State& state_;
  const MemoryLower& lower_;
};

inline Picture picture_of(const State& state, const MemoryLower& lower) {
  const Viewer viewer(state, lower);
  return picture_of(viewer.tree, viewer.links);
}

}  // namespace stage::layer::test
