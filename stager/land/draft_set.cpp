#include "stager/land/draft_set.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "data/whole_content.h"
#include "layer/compare.h"
#include "stager/git/directories.h"

namespace stage::stager {
namespace {

constexpr uint32_t kExecuteBits = S_IXUSR | S_IXGRP | S_IXOTH;

mode_t read_umask() {
  const mode_t mask = umask(0);
  umask(mask);
  return mask;
}

Place parent_place(const Place& place) {
  return {place.volume, std::string(parent_of(place.path))};
}

[[noreturn]] void throw_in_the_way(const Place& place) {
  throw Error(fmt::format("something is in the way of {}; nothing was changed", printable(shown_path(place))),
              "move it away, then try again", ExitCode::conflict);
}

}  // namespace

Source source_in_file(std::string path) {
  return {.content = [path = std::move(path)] {
    return std::optional(layer::whole_content(open_at(AT_FDCWD, path, O_RDONLY)));
  }};
}

DraftSet::DraftSet(const Roots& roots) : roots_(roots), umask_(read_umask()) {}

const std::optional<layer::Version>& DraftSet::present(const Place& place) {
  const auto [found, is_new] = seen_.try_emplace(place);
  if (is_new) found->second.version = roots_.stat(place);
  return found->second.version;
}

std::optional<layer::Content> DraftSet::content(const Place& place) {
  const auto& version = present(place);
  if (!version || !S_ISREG(version->attributes.mode)) return std::nullopt;
  auto content = content_at(roots_[place.volume], place.path);
  if (!content) throw ConcurrentChange(shown_path(place));
  if (std::optional<Digest>& digest = seen_.at(place).digest; !digest) {
    digest = is_git_index(place.volume, place.path) ? digest_of_index(content->read_all()) : content->fingerprint();
  }
  return content;
}

std::optional<std::string> DraftSet::read(const Place& place) {
  const auto bytes = content(place);
  return bytes ? std::optional(bytes->read_all()) : std::nullopt;
}

const Draft* DraftSet::find(const Place& place) const {
  const auto found = drafts_.find(place);
  return found == drafts_.end() || found->second.move.in_place ? nullptr : &found->second;
}

Draft& DraftSet::start(const Place& place) {
  Draft& draft = drafts_[place] = Draft{{place}};
  if (const auto& version = present(place))
    draft.move.before = Image{.version = *version, .digest = seen_.at(place).digest};
  return draft;
}

// Returns the attributes for a new file. In a git directory its permissions follow those of the directory above and not
// the umask, as core.sharedRepository asks.
Image DraftSet::new_image(const Place& place, uint32_t type, uint32_t permissions) {
  const Place parent = parent_place(place);
  const Draft* made = find(parent);
  const layer::Attributes above = made != nullptr ? made->move.after->attributes() : present(parent)->attributes;
  permissions &= outer_git_directory(place.volume, place.path) ? above.mode : ~umask_;
  const uint32_t inherited = above.mode & S_ISGID;
  const Time now = Time::now();
  return {{{},
           {.atime = now,
            .mtime = now,
            .mode = type | (S_ISLNK(type) ? ACCESSPERMS : permissions) | (S_ISDIR(type) ? inherited : 0),
            .uid = geteuid(),
            .gid = inherited != 0 ? above.gid : getegid()}}};
}

bool DraftSet::make_directory(const Place& place) {
  const Draft* draft = find(place);
  if (draft != nullptr && draft->move.after) return draft->move.after->is_directory();
  if (layer::is_directory(present(place))) {
    drafts_.erase(place);
    return true;
  }
  if (place.path.empty() || (present(place) && draft == nullptr) || !make_directory(parent_place(place))) return false;
  Image image = new_image(place, S_IFDIR, ACCESSPERMS);
  start(place).move.after = std::move(image);
  return true;
}

bool DraftSet::is_left_empty(const Place& directory, bool with_empty_directories) {
  const Place first{directory.volume, directory.path + "/"};
  for (auto inner = drafts_.lower_bound(first); inner != drafts_.end(); ++inner) {
    if (inner->first.volume != first.volume || !inner->first.path.starts_with(first.path)) break;
    if (inner->second.move.after) return false;
  }
  if (roots_[directory.volume].holds_state(directory.path)) return false;
  return std::ranges::all_of(roots_[directory.volume].list(directory.path), [&](const DirectoryEntry& entry) {
    const Place inner = inside(directory, entry.name);
    if (find(inner) != nullptr) return true;
    if (!with_empty_directories || !layer::is_directory(present(inner)) || !is_left_empty(inner, true)) return false;
    remove(inner);
    return true;
  });
}

bool DraftSet::make_room(const Place& place) {
  return make_directory(parent_place(place)) && (!layer::is_directory(present(place)) || is_left_empty(place, true));
}

bool DraftSet::write(const Place& place, Source source, std::optional<bool> is_executable) {
  if (!make_room(place)) return false;
  const auto& old = present(place);
  Image image = old && S_ISREG(old->attributes.mode) ? image_at(roots_[place.volume], place.path, *old)
                                                     : new_image(place, S_IFREG, DEFFILEMODE);
  layer::Attributes& attributes = image.version.attributes;
  attributes.mtime = Time::now();
  attributes.mode &= ~(S_ISUID | S_ISGID);
  // An executable gets an execute bit wherever it has a read bit.
  const uint32_t for_readers = (attributes.mode >> 2) & kExecuteBits;
  if (is_executable) attributes.mode = (attributes.mode & ~kExecuteBits) | (*is_executable ? for_readers : 0);
  Draft& draft = start(place);
  draft.move.after = std::move(image);
  draft.source = std::move(source);
  draft.source.has_other_bytes = true;
  return true;
}

bool DraftSet::write_symlink(const Place& place, const std::string& target) {
  if (!make_room(place)) return false;
  Image image = new_image(place, S_IFLNK, ACCESSPERMS);
  image.target = target;
  start(place).move.after = std::move(image);
  return true;
}

void DraftSet::write_in_git(const Place& place, std::string bytes) {
  if (!write(place, {.bytes = std::move(bytes)})) throw_in_the_way(place);
}

// An object file is named after its bytes, so one that exists already need not be written.
void DraftSet::add_object(const Place& place, Source source) {
  if (present(place)) return depend_on(place);
  if (!write(place, std::move(source))) throw_in_the_way(place);
  drafts_.at(place).move.after->version.attributes.mode &= ~(S_IWUSR | S_IWGRP | S_IWOTH);
}

void DraftSet::remove(const Place& place) {
  if (present(place)) start(place);
}

void DraftSet::remove_empty_directories(Place place, std::string_view top) {
  for (; place.path != top && is_within(place.path, top); place = parent_place(place)) {
    if (find(place) != nullptr || !layer::is_directory(present(place)) || !is_left_empty(place, false)) return;
    if (roots_[place.volume].is_mount_point(place.path)) return;
    remove(place);
  }
}

void DraftSet::depend_on(const Place& place) {
  const auto& version = present(place);
  if (version) drafts_.try_emplace(place, Draft{{place, Image{*version}, Image{*version}, true, true}});
}

std::vector<Draft> DraftSet::take() {
  std::vector<Draft> drafts;
  drafts.reserve(drafts_.size());
  for (auto& [place, draft] : drafts_) drafts.push_back(std::move(draft));
  drafts_.clear();
  return drafts;
}

}  // namespace stage::stager
