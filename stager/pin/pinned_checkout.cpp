#include "stager/pin/pinned_checkout.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "layer/compare.h"
#include "stager/git/binary.h"
#include "stager/git/config.h"
#include "stager/git/conventions.h"
#include "stager/git/work_trees.h"
#include "stager/pin/object_hash.h"

namespace stage::stager {
namespace {

using layer::PinnedEntry;
using layer::Version;

constexpr uint64_t kLargestLfsPointer = 1024;

void make_reading_repository(const std::string& path, bool uses_sha256) {
  if (exists(path)) return;
  make_directories(join(path, "refs"));
  replace_file(join(path, "HEAD"), "ref: refs/heads/none\n", false);
  replace_file(join(path, "config"),
               fmt::format("[core]\nrepositoryformatversion = 1\nbare = true\n{}",
                           uses_sha256 ? "[extensions]\nobjectformat = sha256\n" : ""),
               false);
}

// True if the attributes name a custom filter or a working-tree-encoding. Those may change a file without changing its
// size, unlike line endings, `ident` and LFS.
bool names_same_size_filter(std::string_view attributes) {
  for (size_t at = 0; (at = attributes.find("filter=", at)) != std::string_view::npos; ++at) {
    if (!attributes.substr(at).starts_with("filter=lfs")) return true;
  }
  return attributes.find("working-tree-encoding") != std::string_view::npos;
}

}  // namespace

std::unique_ptr<PinnedCheckout> PinnedCheckout::open(RealFiles& files, GitCopies& copies, const std::string& work_tree,
                                                     const std::string& commit) {
  BaseDraft& draft = files.draft();
  const std::string top = work_tree.empty() ? draft.stage().workspace() : join(draft.stage().workspace(), work_tree);
  const auto common = common_git_directory(top);
  if (!common) return nullptr;
  const std::string own = real_path(find_work_tree(top).value_or(WorkTree()).git_directory).value_or("");
  if (!is_within(own, *common)) return nullptr;
  std::unique_ptr<PinnedCheckout> checkout(new PinnedCheckout(files, top));
  if (!commit.empty() && checkout->real_.try_run({"cat-file", "-e", commit + "^{commit}"}).status != 0) return nullptr;
  const auto place = copies.add(*common);
  if (!place) return nullptr;

  checkout->read_settings();
  const layer::PinnedRepository repository{work_tree, place->first == store::Volume::git, place->second,
                                           std::string(relative_to(own, *common)),
                                           checkout->setting("extensions.objectformat") == "sha256"};
  checkout->number_ = draft.info().repositories.size();
  draft.info().repositories.push_back(repository);
  checkout->common_copy_ = draft.place_for(place->second, place->first);
  checkout->copy_ = normalize(join(checkout->common_copy_, repository.checkout));
  checkout->real_head_ = first_line(checkout->copy_git().try_run({"rev-parse", "-q", "--verify", "HEAD"}).output);
  draft.info().repositories.back().commit = commit.empty() ? checkout->real_head_ : commit;

  // Git lists the tree while we look at the files.
  auto tree = std::async(std::launch::async, [&] { return checkout->read_tree(checkout->repository().commit); });
  checkout->read_index();
  if (tree.get()) checkout->find_filtered();
  return checkout;
}

Git PinnedCheckout::copy_git() const {
  return real_.with("GIT_DIR", copy_).with("GIT_WORK_TREE", top_);
}

std::string PinnedCheckout::in_workspace(std::string_view path) const {
  return path.empty() ? repository().work_tree : join(repository().work_tree, path);
}

void PinnedCheckout::read_settings() {
  const std::string listed = real_.run({"config", "-z", "--list"});
  for (const std::string_view line : split(listed, '\0')) {
    const size_t end = line.find('\n');
    settings_[std::string(line.substr(0, end))] = end == std::string_view::npos ? "true" : line.substr(end + 1);
  }
}

std::optional<std::string> PinnedCheckout::setting(const std::string& key) const {
  const auto found = settings_.find(key);
  return found != settings_.end() ? std::optional(found->second) : std::nullopt;
}

bool PinnedCheckout::read_tree(const std::string& commit) {
  const BaseDraft& draft = files_.draft();
  const std::string reading = layer::reading_repository(draft.stage(), draft.id(), repository().uses_sha256);
  make_reading_repository(reading, repository().uses_sha256);
  const std::string objects = join(common_copy_, "objects");
  blobs_.emplace(reading, objects);
  if (commit.empty()) return false;
  // In the scratch repository, git does not try to fetch what a partial clone lacks.
  const Git git = Git::in_scratch(reading).with("GIT_OBJECT_DIRECTORY", objects);
  root_tree_ = first_line(git.run({"rev-parse", "--verify", commit + "^{tree}"}));
  listing_ = git.run({"ls-tree", "-r", "-t", "-l", "-z", root_tree_});
  items_ = parse_tree_listing(listing_);
  for (const TreeItem& item : items_) {
    if (!item.is_tree()) files_by_path_.push_back(&item);
  }
  return true;
}

// If the index cannot be read, no file counts as clean by its times, and each is hashed instead.
void PinnedCheckout::read_index() {
  const std::string path = join(copy_, "index");
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return;
  index_time_ = Time::from(status.st_mtim);
  auto index = parse_index(read_file_or_empty(path),
                           [&](const std::string& name) { return read_file_if_present(join(copy_, name)); });
  if (index) rows_ = std::move(index->rows);
  present_.reserve(rows_.size());
  for (const IndexRow& row : rows_) {
    present_.push_back(row.is_left_out() ? std::nullopt : files_.stat(in_workspace(row.path)));
  }
}

void PinnedCheckout::find_filtered() {
  const auto own_file = setting("core.attributesfile");
  std::string attributes =
      read_file_or_empty(own_file ? config_path(*own_file, top_).value_or("") : user_git_file("attributes"));
  attributes += read_file_or_empty(join(common_copy_, "info/attributes")) + read_file_or_empty("/etc/gitattributes");
  attributes += files_.read(in_workspace(".gitattributes")).value_or("");
  for (const IndexRow& row : rows_) {
    if (row.path.ends_with("/.gitattributes")) attributes += files_.read(in_workspace(row.path)).value_or("");
  }
  if (!names_same_size_filter(attributes)) return;
  std::string paths;
  for (const TreeItem* item : files_by_path_) paths.append(item->path).push_back('\0');
  const std::string answer = real_.run({"check-attr", "-z", "--stdin", "filter", "working-tree-encoding"}, paths);
  const std::vector<std::string_view> words = split(answer, '\0');
  for (size_t at = 0; at + 2 < words.size(); at += 3) {
    if (words[at + 2] != "unspecified" && words[at + 2] != "unset") filtered_.emplace(words[at]);
  }
}

const TreeItem* PinnedCheckout::item_at(std::string_view path) const {
  const auto found = std::ranges::lower_bound(files_by_path_, path, {}, &TreeItem::path);
  return found != files_by_path_.end() && (*found)->path == path ? *found : nullptr;
}

bool PinnedCheckout::tracks(std::string_view path) const {
  const auto by_path = [](const IndexRow& row) { return std::string_view(row.path); };
  const auto inner = std::ranges::lower_bound(rows_, std::string(path) + "/", {}, &IndexRow::path);
  return std::ranges::binary_search(rows_, path, {}, by_path) || (inner != rows_.end() && is_within(inner->path, path));
}

std::string PinnedCheckout::read_blob(const TreeItem& item) {
  Fd file = memory_file();
  if (!item.size || !blobs_->copy(item.id, *item.size, file.get())) {
    throw Error(fmt::format("the repository lacks the contents of {}", printable(in_workspace(item.path))),
                "fetch them, as by checking that commit out, or name another commit");
  }
  return read_to_end(file.get());
}

// True if the index proves that the file is clean, by git's own test but to the nanosecond. A file that is as new as
// the index may have changed again within the same clock tick.
bool PinnedCheckout::index_vouches(const TreeItem& item, const IndexRow& row, const Version& version) const {
  const layer::Attributes& file = version.attributes;
  return row.id == item.id && !row.is_unmerged() && row.mtime == file.mtime && row.ctime == file.ctime &&
         row.size == static_cast<uint32_t>(file.size) && row.inode == static_cast<uint32_t>(version.identity.inode) &&
         std::max(file.mtime, file.ctime) < index_time_;
}

bool PinnedCheckout::has_bytes_of(const TreeItem& item, const Version& version) const {
  const auto content = layer::workspace_content(files_.workspace(), in_workspace(item.path));
  return content && blob_id(*content, repository().uses_sha256) == item.id &&
         version.untouched_in(files_.workspace().stat(content->fd));
}

std::optional<PinnedEntry> PinnedCheckout::pin_if_clean(const TreeItem& item) {
  const auto found =
      std::ranges::lower_bound(rows_, item.path, {}, [](const IndexRow& row) { return std::string_view(row.path); });
  const IndexRow* row = found != rows_.end() && found->path == item.path ? &*found : nullptr;
  const auto version = row != nullptr ? present_[row - rows_.data()] : files_.stat(in_workspace(item.path));
  if (!version || layer::type_of(*version) != (item.mode & S_IFMT)) return std::nullopt;
  PinnedEntry entry = files_.entry_of(*version);
  entry.object = item.id;
  if (S_ISLNK(item.mode)) {
    entry.target = read_blob(item);
    return entry.target.size() == version->attributes.size &&
                   entry.target == files_.workspace().read_link(in_workspace(item.path))
               ? std::optional(std::move(entry))
               : std::nullopt;
  }
  const bool is_vouched = row != nullptr && index_vouches(item, *row, *version);
  const bool has_size = item.size == version->attributes.size;
  if (has_size && ((is_vouched && !filtered_.contains(item.path)) || has_bytes_of(item, *version))) {
    entry.source = layer::ByteSource::git_blob;
    entry.holder = number_;
    return entry;
  }
  return is_vouched ? pin_converted(item, *version) : std::nullopt;
}

// Pins a clean file that a filter or a conversion of line endings has rewritten. It is copied, unless LFS already
// stores its bytes.
std::optional<PinnedEntry> PinnedCheckout::pin_converted(const TreeItem& item, const Version& version) {
  constexpr std::string_view kLead = "\noid sha256:";
  const std::string path = in_workspace(item.path);
  std::optional<PinnedEntry> entry = files_.entry_of(version);
  const std::string pointer = item.size && *item.size < kLargestLfsPointer ? read_blob(item) : "";
  const size_t lead = pointer.starts_with("version https://git-lfs") ? pointer.find(kLead) : std::string::npos;
  const std::string id = lead != std::string::npos ? pointer.substr(lead + kLead.size(), 64) : "";
  const bool is_linked =
      names_object(id) &&
      files_.draft().store_link(
          path, fmt::format("{}/lfs/objects/{}/{}/{}", common_copy_, id.substr(0, 2), id.substr(2, 2), id), *entry);
  if (!is_linked) entry = files_.copy(path, version);
  if (!entry || entry->source == layer::ByteSource::none || !version.untouched_in(entry->version)) return std::nullopt;
  entry->object = item.id;
  return entry;
}

layer::IgnoreRules PinnedCheckout::ignore_rules(std::string_view directory, std::string_view text) const {
  const auto ignores_case = setting("core.ignorecase");
  layer::IgnoreRules rules{in_workspace(directory), "", directory.empty(), ignores_case && is_true(*ignores_case)};
  if (rules.is_top) {
    const auto own_file = setting("core.excludesfile");
    rules.text = read_file_or_empty(own_file ? config_path(*own_file, top_).value_or("") : user_git_file("ignore")) +
                 "\n" + read_file_or_empty(join(common_copy_, "info/exclude")) + "\n";
  }
  rules.text += text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
  return rules;
}

}  // namespace stage::stager
