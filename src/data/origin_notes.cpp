#include "data/origin_notes.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/sealed.h"
#include "state/fields.h"

namespace stage::layer {
namespace {

struct CtimeNote {
  Time shown;
  Time real;
  std::string path;
};

void write_note(const std::string& path, const auto&... values) {
  std::string bytes;
  FieldWriter{bytes}(values...);
  replace_file(path, seal(bytes), false);
}

bool read_note(const std::string& path, auto&... values) {
  const std::string bytes = read_file_if_present(path).value_or("");
  const auto payload = unseal(bytes);
  if (payload) FieldReader{*payload}(values...);
  return payload.has_value();
}

std::optional<CtimeNote> read_ctime_note(const std::string& directory) {
  CtimeNote note;
  return read_note(ctime_note_path(directory), note.shown, note.real, note.path) ? std::optional(note) : std::nullopt;
}

}  // namespace

std::string origin_directory_name(const Identity& identity) {
  return fmt::format("{:x}-{:x}", identity.inode, identity.birth);
}

void write_origin_info(const std::string& link, const LinkedOrigin::Info& info) {
  write_note(link + ".info", info.inode, info.size, info.links, info.mode, info.mtime, info.ctime, info.path);
}

std::optional<LinkedOrigin::Info> read_origin_info(const std::string& link) {
  LinkedOrigin::Info info;
  if (!read_note(link + ".info", info.inode, info.size, info.links, info.mode, info.mtime, info.ctime, info.path)) {
    return std::nullopt;
  }
  return info;
}

std::string ctime_note_path(const std::string& directory) {
  return join(directory, "ctime");
}

Time ctime_without_links(const std::string& directory, Time real) {
  const auto note = read_ctime_note(directory);
  return note && note->real == real ? note->shown : real;
}

void change_links(const std::string& directory, int file, const std::string& path,
                  const std::function<void()>& change) {
  const Fd one_at_a_time = open_at(AT_FDCWD, directory, O_RDONLY | O_DIRECTORY);
  lock_file(one_at_a_time.get(), LockMode::exclusive);
  const Time shown = ctime_without_links(directory, Time::from(stat_of(file).st_ctim));
  change();
  try {
    write_note(ctime_note_path(directory), shown, Time::from(stat_of(file).st_ctim), path);
  } catch (const Error& error) {
    log::warn(error.what());  // The file then passes for touched, which is safe.
  }
}

bool is_ctime_note_needed(const std::string& directory) {
  const auto note = read_ctime_note(directory);
  struct stat status {};
  return note && lstat(note->path.c_str(), &status) == 0 && Time::from(status.st_ctim) == note->real;
}

}  // namespace stage::layer
