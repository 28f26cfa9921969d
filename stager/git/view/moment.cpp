#include "stager/git/view/moment.h"

#include <algorithm>

#include "layer/compare.h"

namespace stage::stager {
namespace {

// Files up to this size are read at once. A rebase under way can have hundreds of them, which must not each keep a
// descriptor open.
constexpr uint64_t kLargestReadAtOnce = 16 << 10;

}  // namespace

const std::vector<Moment::File>& Moment::files_at(const std::string& root) {
  if (const auto known = roots_.find(root); known != roots_.end()) return known->second;
  std::vector<File> files;
  for (std::vector<std::string> pending{root}; !pending.empty();) {
    std::string path = std::move(pending.back());
    pending.pop_back();
    const auto version = workspace_->stat(path);
    if (layer::is_directory(version)) {
      for (const DirectoryEntry& entry : workspace_->list(path)) pending.push_back(join(path, entry.name));
    }
    if (!version || !S_ISREG(version->attributes.mode)) continue;
    const auto content = layer::workspace_content(*workspace_, path);
    if (!content) continue;
    File& file = files.emplace_back(File{std::move(path), workspace_->stat(content->fd->get()), *content});
    file.content.size = file.version.attributes.size;
    if (file.content.size <= kLargestReadAtOnce) file.bytes = std::exchange(file.content, {}).read_all();
  }
  return roots_[root] = std::move(files);
}

const Moment::File* Moment::file(const std::string& path) {
  const std::vector<File>& files = files_at(path);
  return files.size() == 1 && files[0].path == path ? files.data() : nullptr;
}

std::optional<std::string> Moment::read(const std::string& path) {
  const File* found = file(path);
  return found != nullptr ? std::optional(found->read()) : std::nullopt;
}

void Moment::put(const std::string& path, std::optional<std::string> bytes) {
  if (read(path) == bytes) return;
  roots_[path].clear();
  if (bytes) roots_[path].push_back(made_up_file(*workspace_, path, std::move(*bytes)));
}

void Moment::drop_if_written_after(const std::string& root, Time time) {
  const auto is_later = [&](const File& file) { return file.version.attributes.ctime > time; };
  if (std::ranges::all_of(files_at(root), is_later)) roots_[root].clear();
}

Moment::File made_up_file(const layer::Workspace& workspace, const std::string& path, std::string bytes) {
  std::string_view above = parent_of(path);
  auto directory = workspace.stat(above);
  while (!layer::is_directory(directory) && !above.empty()) directory = workspace.stat(above = parent_of(above));
  layer::Attributes attributes = directory ? directory->attributes : layer::Attributes{.mode = S_IRWXU};
  attributes.mode = S_IFREG | (attributes.mode & DEFFILEMODE);
  attributes.links = 1;
  attributes.size = bytes.size();
  return {.path = path, .version = {.attributes = attributes}, .bytes = std::move(bytes)};
}

}  // namespace stage::stager
