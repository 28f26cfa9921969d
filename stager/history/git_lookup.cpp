#include "stager/history/git_lookup.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"

namespace stage::stager {
namespace {

// A name by which git can open the bytes, for as long as `file` and `copies` last.
std::string name_for_git(const layer::Content& file, std::vector<Fd>& copies) {
  const layer::SharedFd plain = file.plain_file();
  int fd = plain && plain == file.fd ? plain->get() : -1;
  if (plain && fd < 0) fd = copies.emplace_back(check(fcntl(plain->get(), F_DUPFD_CLOEXEC, 0), "open a file")).get();
  if (fd < 0) {
    fd = copies.emplace_back(memory_file()).get();
    file.copy_to(fd);
  }
  return fmt::format("/proc/{}/fd/{}", getpid(), fd);
}

}  // namespace

std::optional<std::string> GitLookup::ask(const Git::Arguments& arguments, std::string_view input) const {
  if (!find_program("git")) return std::nullopt;
  GitResult result = git_.try_run(arguments, input);
  return result.status == 0 ? std::optional(std::move(result.output)) : std::nullopt;
}

std::vector<bool> GitLookup::has_objects(const std::vector<std::string>& ids) const {
  std::vector<bool> found(ids.size());
  if (ids.empty()) return found;
  const std::string output = ask({"cat-file", "--batch-check=%(objectname)"}, as_lines(ids)).value_or("");
  const std::vector<std::string_view> lines = split(output);
  for (size_t at = 0; at < ids.size() && at < lines.size(); ++at) found[at] = lines[at] == ids[at];
  return found;
}

std::vector<bool> GitLookup::has_blobs(const std::vector<layer::Content>& files) const {
  std::vector<Fd> copies;
  std::string names;
  for (const layer::Content& file : files) names += name_for_git(file, copies) + "\n";
  const std::string output = ask({"hash-object", "--no-filters", "--stdin-paths"}, names).value_or("");
  const std::vector<std::string_view> ids = split(output);
  return ids.size() == files.size() ? has_objects({ids.begin(), ids.end()}) : std::vector<bool>(files.size());
}

bool GitLookup::has_filtered_blob(const layer::Content& file, const std::string& path) const {
  std::vector<Fd> copies;
  const auto id = ask({"hash-object", "--path=" + path, name_for_git(file, copies)});
  return id && has_objects({id->substr(0, id->find('\n'))})[0];
}

std::optional<std::string> GitLookup::indexed_text(const std::string& path) const {
  return ask({"cat-file", "--filters", ":0:" + path});
}

std::optional<std::vector<std::string>> GitLookup::objects_in_pack(const layer::Content& pack_index) const {
  const auto output = ask({"show-index"}, pack_index.read_all());
  if (!output) return std::nullopt;
  std::vector<std::string> ids;
  // Each line is "OFFSET ID (CHECKSUM)".
  for (std::string_view line : split(*output)) {
    line.remove_prefix(line.find(' ') + 1);
    ids.emplace_back(line.substr(0, line.find(' ')));
  }
  return ids;
}

bool GitLookup::reaches(const std::vector<std::string>& ids) const {
  return ids.empty() || ask({"rev-list", "-1", "--stdin", "--not", "--all", "--reflog"}, as_lines(ids)) == "";
}

}  // namespace stage::stager
