#include "data/origin_notes.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/sealed.h"
#include "state/fields.h"

namespace stage::layer {

// What one of our links did to a workspace file's ctime.
struct CtimeNote {
  Time shown;  // before we first linked the file
  Time real;   // after our last change to its links
  std::string path;
};

// clang-format off
void fields(auto& io, Is<CtimeNote> auto& v) { io(v.shown, v.real, v.path); }
void fields(auto& io, Is<LinkedOrigin::Info> auto& v) { io(v.inode, v.size, v.links, v.mode, v.mtime, v.ctime, v.path); }
// clang-format on

namespace {

void write_note(const std::string& path, const auto& note) {
  std::string bytes;
  FieldWriter{bytes}(note);
  replace_file(path, seal(bytes), false);
}

// Returns nothing if the file is missing or damaged.
template <typename Note>
std::optional<Note> read_note(const std::string& path) {
  const std::string bytes = read_file_if_present(path).value_or("");
  const auto payload = unseal(bytes);
  if (!payload) return std::nullopt;
  Note note;
  FieldReader{*payload}(note);
  return note;
}

}  // namespace

std::string origin_directory_name(const Identity& identity) {
  return fmt::format("{:x}-{:x}", identity.inode, identity.birth);
}

void write_origin_info(const std::string& link, const LinkedOrigin::Info& info) {
  write_note(link + ".info", info);
}

std::optional<LinkedOrigin::Info> read_origin_info(const std::string& link) {
  return read_note<LinkedOrigin::Info>(link + ".info");
}

std::string ctime_note_path(const std::string& directory) {
  return join(directory, "ctime");
}

Time ctime_without_links(const std::string& directory, Time real) {
  const auto note = read_note<CtimeNote>(ctime_note_path(directory));
  return note && note->real == real ? note->shown : real;
}

void change_links(const std::string& directory, int file, const std::string& path,
                  const std::function<void()>& change) {
  const Fd one_at_a_time = open_at(AT_FDCWD, directory, O_RDONLY | O_DIRECTORY);
  lock_file(one_at_a_time.get(), LockMode::exclusive);
  const Time shown = ctime_without_links(directory, Time::from(stat_of(file).st_ctim));
  change();
  try {
    write_note(ctime_note_path(directory), CtimeNote{shown, Time::from(stat_of(file).st_ctim), path});
  } catch (const Error& error) {
    log::warn(error.what());  // Without the note the file looks edited, which is the safe mistake.
  }
}

bool is_ctime_note_needed(const std::string& directory) {
  const auto note = read_note<CtimeNote>(ctime_note_path(directory));
  struct stat status {};
  return note && lstat(note->path.c_str(), &status) == 0 && Time::from(status.st_ctim) == note->real;
}

}  // namespace stage::layer
