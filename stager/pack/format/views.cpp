#include "stager/pack/format/views.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/json_writer.h"
#include "base/path.h"
#include "base/text.h"

namespace stage::pack {
namespace {

constexpr std::array<std::string_view, 4> kTypeNames{"none", "file", "directory", "symlink"};
constexpr size_t kSha256Digits = 64;
constexpr size_t kXxh128Digits = 32;
constexpr int64_t kPermissions = 0777;

class Encoder {
 public:
  explicit Encoder(std::string& out) : json_(out, JsonWriter::Layout::one_line) {}

  void add(const Base& base) {
    begin("base")
        .text("commit", base.commit)
        .text("branch", base.branch)
        .flag("made_branch", base.has_made_branch)
        .end();
    for (const auto& [path, entry] : base.entries) {
      begin("base_path").text("path", path).type(entry.type).json_.field("mode", entry.mode);
      text("sha256", entry.sha256).text("target", entry.target).text("xxh128", entry.xxh128).end();
    }
    for (const View& view : base.views) add(view);
  }

 private:
  void add(const View& view) {
    begin("view");
    if (const auto& checkpoint = view.checkpoint) {
      json_.field("checkpoint", checkpoint->id).field("time_unix_ms", checkpoint->time_ms);
      text("label", checkpoint->label).flag("ends_run", checkpoint->ends_run);
    }
    end();
    for (const auto& [path, entry] : view.edits) {
      begin(entry ? "path" : "unchanged").text("path", path);
      if (entry) add(*entry);
      end();
    }
    if (!view.git) return;
    begin("head").text("branch", view.git->branch).text("id", view.git->head).end();
    for (const auto& [name, id] : view.git->refs) begin("ref").text("name", name).text("id", id).end();
    for (const std::string& id : view.git->stashes) begin("stash").text("id", id).end();
    for (const auto& [path, entry] : view.git->index) {
      begin("index").text("path", path).text("id", entry.id).json_.field("mode", entry.mode).end_object();
    }
  }

  void add(const Entry& entry) {
    type(entry.type).text("sha256", entry.sha256).text("target", entry.target);
    if (entry.mode) json_.field("mode", *entry.mode);
    text("from", entry.from).text("link", entry.link);
    flag("ignored", entry.is_ignored).flag("unseen_edit", entry.has_unseen_edit);
    if (entry.xattrs.empty()) return;
    json_.key("xattrs").begin_array();
    for (const auto& [name, value] : entry.xattrs)
      json_.begin_object().path("name", name).path("value", value).end_object();
    json_.end_array();
  }

  Encoder& begin(std::string_view kind) {
    json_.begin_object().field("row", kind);
    return *this;
  }
  Encoder& text(std::string_view key, std::string_view value) {
    if (!value.empty()) json_.path(key, value);
    return *this;
  }
  Encoder& flag(std::string_view key, bool value) {
    if (value) json_.field(key, true);
    return *this;
  }
  Encoder& type(Type value) { return text("type", kTypeNames.at(static_cast<size_t>(value))); }
  void end() { json_.end_object(); }

  JsonWriter json_;
};

Type type_in(const Row& row) {
  const auto* found = std::find(kTypeNames.begin(), kTypeNames.end(), row.text("type"));
  if (found == kTypeNames.end()) row.refuse_value("type");
  return static_cast<Type>(found - kTypeNames.begin());
}

std::string path_in(const Row& row, std::string_view key) {
  std::string path = row.path(key);
  if (may_travel(path)) return path;
  refuse(fmt::format("has a file of git's that no pack may bring: {}", printable(path)), "do not use it");
}

std::string optional_path_in(const Row& row, std::string_view key) {
  return row.text(key).empty() ? "" : path_in(row, key);
}

std::string target_in(const Row& row, Type type) {
  std::string target = row.text("target");
  const bool fits = target.size() < kLongestPath && target.find('\0') == std::string::npos;
  if (!fits || (type != Type::symlink && !target.empty())) row.refuse_value("target");
  return target;
}

std::string sha256_in(const Row& row, Type type) {
  return row.hexadecimal("sha256", type == Type::file ? kSha256Digits : 0);
}

// Reads a branch's or tag's name. Git checks it fully later; this only makes sure that it cannot pass for an option or
// another path.
std::string ref_in(const Row& row, std::string_view key, bool may_be_tag) {
  std::string name = row.text(key);
  const bool has_place = name.starts_with("refs/heads/") || (may_be_tag && name.starts_with("refs/tags/"));
  const bool is_plain = std::all_of(name.begin(), name.end(), [](unsigned char byte) { return byte > ' '; });
  if (!name.empty() && (!has_place || !is_plain || !is_inner_path(name))) row.refuse_value(key);
  return name;
}

Entry entry_in(const Row& row) {
  constexpr size_t kLongestComponent = 255;
  constexpr size_t kLongestValue = 1 << 16;
  const Type type = type_in(row);
  Entry entry{type, row.number_or_null("mode", kPermissions), sha256_in(row, type), target_in(row, type)};
  entry.from = optional_path_in(row, "from");
  entry.link = optional_path_in(row, "link");
  entry.is_ignored = row.flag("ignored");
  entry.has_unseen_edit = row.flag("unseen_edit");
  if (type == Type::symlink && entry.target.empty()) row.refuse_value("target");
  for (const Row& xattr : row.rows("xattrs")) {
    const auto& [name, value] = entry.xattrs.emplace_back(xattr.text("name"), xattr.text("value"));
    const bool is_in_order = entry.xattrs.size() == 1 || entry.xattrs.rbegin()[1].first < name;
    if (!name.starts_with("user.") || name.find('\0') != std::string::npos || name.size() > kLongestComponent ||
        value.size() > kLongestValue || !is_in_order) {
      row.refuse_value("xattrs");
    }
  }
  return entry;
}

class ViewDecoder {
 public:
  explicit ViewDecoder(size_t id_digits) : id_digits_(id_digits) {}

  void add(const Row& row) {
    const std::string kind = row.text("row");
    if (kind == "base") return add_base(row);
    if (bases.empty()) row.refuse_value("row");
    Base& base = bases.back();
    if (kind == "view") return add_view(row, base);
    if (kind == "base_path") {
      const Type type = type_in(row);
      base.entries[path_in(row, "path")] = {type, static_cast<uint32_t>(row.number("mode", kPermissions)),
                                            sha256_in(row, type), target_in(row, type),
                                            row.hexadecimal("xxh128", kXxh128Digits)};
      return;
    }
    if (base.views.empty()) row.refuse_value("row");
    View& view = base.views.back();
    if (kind == "path" || kind == "unchanged") {
      view.edits[path_in(row, "path")] = kind == "path" ? std::optional(entry_in(row)) : std::nullopt;
    } else if (kind == "head") {
      view.git = {ref_in(row, "branch", false), row.hexadecimal("id", id_digits_)};
      if (view.git->branch.empty() && view.git->head.empty()) row.refuse_value("id");
    } else {
      if (!view.git) row.refuse_value("row");
      add_to_git(kind, row, *view.git);
    }
  }

  Bases bases;

 private:
  void add_base(const Row& row) {
    if (bases.size() == kMostBases) refuse(fmt::format("has more than {} bases", kMostBases));
    bases.push_back({row.hexadecimal("commit", id_digits_), ref_in(row, "branch", false), row.flag("made_branch")});
  }

  void add_view(const Row& row, Base& base) {
    constexpr size_t kLongestLabel = 1000;
    constexpr int64_t kLargestId = 1 << 30;
    View& view = base.views.emplace_back();
    const auto id = row.number_or_null("checkpoint", kLargestId);
    if (!id) return;
    if (*id <= last_checkpoint_) row.refuse_value("checkpoint");
    last_checkpoint_ = *id;
    view.checkpoint = {static_cast<uint32_t>(*id), row.flag("ends_run"), row.number("time_unix_ms"), row.text("label")};
    if (view.checkpoint->label.size() > kLongestLabel || view.checkpoint->label.starts_with('@'))
      row.refuse_value("label");
  }

  void add_to_git(const std::string& kind, const Row& row, GitState& git) const {
    constexpr std::array<int64_t, 5> kModes{0, 0100644, 0100755, 0120000, 0160000};
    const std::string id = row.hexadecimal("id", id_digits_);
    if (kind == "index") {
      const int64_t mode = row.number("mode");
      if (std::count(kModes.begin(), kModes.end(), mode) == 0 || (mode == 0) != id.empty()) row.refuse_value("mode");
      git.index[path_in(row, "path")] = {static_cast<uint32_t>(mode), id};
      return;
    }
    if (id.empty()) row.refuse_value("id");
    if (kind == "stash") return git.stashes.push_back(id);
    const std::string name = ref_in(row, "name", true);
    if (kind != "ref" || name.empty() || name == git.branch) row.refuse_value("row");
    git.refs[name] = id;
  }

  size_t id_digits_;
  int64_t last_checkpoint_ = 0;
};

}  // namespace

std::vector<std::string> GitState::tips() const {
  constexpr uint32_t kSubmodule = 0160000;
  std::vector<std::string> ids = stashes;
  if (!head.empty()) ids.push_back(head);
  for (const auto& [name, id] : refs) ids.push_back(id);
  for (const auto& [path, entry] : index) {
    if (entry.mode != 0 && entry.mode != kSubmodule) ids.push_back(entry.id);
  }
  return ids;
}

Type type_of(uint32_t mode) {
  if (S_ISREG(mode)) return Type::file;
  return S_ISDIR(mode) ? Type::directory : S_ISLNK(mode) ? Type::symlink : Type::none;
}

size_t count_changes(const Entries& entries) {
  std::set<std::string_view> uncounted;
  for (const auto& [path, entry] : entries) {
    if (!entry.from.empty() && entries.at(entry.from).type == Type::none) uncounted.insert(entry.from);
    if (entry.type == Type::directory || is_lfs_path(path)) uncounted.insert(path);
    if (entries.contains(parent_of(path))) uncounted.insert(parent_of(path));
  }
  return entries.size() - uncounted.size();
}

void View::apply_to(Entries& entries) const {
  for (const auto& [path, entry] : edits) {
    if (entry) {
      entries.insert_or_assign(path, *entry);
    } else {
      entries.erase(path);
    }
  }
}

std::string encode_views(const Bases& bases) {
  std::string text;
  Encoder encoder(text);
  for (const Base& base : bases) encoder.add(base);
  return text;
}

Bases decode_views(const Source& source, size_t id_digits, const Limits& limits) {
  ViewDecoder decoder(id_digits);
  uint64_t rows = 0;
  for_each_row(source, kViewsMember, [&](const Row& row) {
    require_count(++rows, "paths and checkpoints", limits);
    decoder.add(row);
  });
  return std::move(decoder.bases);
}

}  // namespace stage::pack
