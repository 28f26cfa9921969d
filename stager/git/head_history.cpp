#include "stager/git/head_history.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "base/error.h"
#include "base/files.h"
#include "base/sealed.h"
#include "base/text.h"
#include "stager/git/command.h"
#include "stager/git/refs.h"
#include "stager/git/work_trees.h"

namespace stage::stager {
namespace {

constexpr size_t kMostNotes = 500;

struct Note {
  Time since;
  Head head;
};

struct LogEntry {
  int64_t seconds = 0;
  std::string commit;
  std::string message;
};

// Reads the HEAD of a real work tree. It runs git only if the refs are in a reftable.
class RealHead {
 public:
  explicit RealHead(const WorkTree& tree)
      : top_(tree.top),
        own_(tree.git_directory),
        common_(common_git_directory(top_).value_or(own_)),
        uses_reftable_(exists(join(common_, "reftable/tables.list"))) {}

  // Returns the newest ctime of the files that make up HEAD. HEAD cannot have moved after that.
  Time last_written() const {
    std::vector<std::string> files{join(own_, "HEAD")};
    if (uses_reftable_) {
      files = {join(own_, "reftable/tables.list"), join(common_, "reftable/tables.list")};
    } else if (const std::string branch = branch_in(read_ref(files[0])); !branch.empty()) {
      files.push_back(join(common_, exists(join(common_, branch)) ? branch : "packed-refs"));
    }
    Time newest;
    for (const std::string& file : files) {
      if (struct stat status{}; stat(file.c_str(), &status) == 0) newest = std::max(newest, Time::from(status.st_ctim));
    }
    return newest;
  }

  Head read() const {
    if (uses_reftable_) return {short_ref_name(ask({"symbolic-ref", "--quiet", "HEAD"})), ask_for_commit()};
    const RefValue head = read_ref(join(own_, "HEAD"));
    const std::string branch = branch_in(head);
    if (branch.empty()) return {"", head.value_or("")};
    if (const RefValue loose = read_ref(join(common_, branch))) return {short_ref_name(branch), *loose};
    const PackedRefs packed = parse_packed_refs(read_file_or_empty(join(common_, "packed-refs")));
    return {short_ref_name(branch), packed.contains(branch) ? packed.at(branch) : ""};
  }

  // Returns HEAD's reflog, oldest first.
  std::vector<LogEntry> log() const { return uses_reftable_ ? ask_for_log() : read_log(); }

 private:
  static RefValue read_ref(const std::string& path) {
    const std::string bytes = read_file_or_empty(path);
    return bytes.empty() ? std::nullopt : parse_ref(bytes);
  }

  // Returns the first line of git's output. Exit code 1 means "no such ref" and gives "".
  std::string ask(const Git::Arguments& arguments) const {
    const GitResult result = Git::in_work_tree(top_).try_run(arguments);
    if (result.status > 1) throw Error("git cannot read the repository: " + result.reason());
    return result.output.substr(0, result.output.find('\n'));
  }

  std::string ask_for_commit() const { return ask({"rev-parse", "--quiet", "--verify", "HEAD"}); }

  std::vector<LogEntry> ask_for_log() const {
    if (ask_for_commit().empty()) return {};
    const std::string output = Git::in_work_tree(top_).run(
        {"log", "--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%H %gd %gs", "HEAD", "--"});
    std::vector<LogEntry> entries;
    for (const std::string_view line : split(output)) {
      // Each line is "COMMIT HEAD@{SECONDS} MESSAGE".
      const std::string after_brace(line.substr(line.find('{') + 1));
      entries.push_back({std::strtoll(after_brace.c_str(), nullptr, 10), std::string(line.substr(0, line.find(' '))),
                         after_brace.substr(after_brace.find(' ') + 1)});
    }
    std::ranges::reverse(entries);
    return entries;
  }

  std::vector<LogEntry> read_log() const {
    const std::string text = read_file_or_empty(join(own_, "logs/HEAD"));
    std::vector<LogEntry> entries;
    for (const std::string_view line : split(text)) {
      // Each line is "OLD NEW NAME <MAIL> SECONDS ZONE<tab>MESSAGE".
      const size_t tab = line.find('\t');
      const std::vector<std::string_view> words = split(line.substr(0, tab), ' ');
      if (words.size() < 4) continue;
      entries.push_back({std::strtoll(std::string(words[words.size() - 2]).c_str(), nullptr, 10), std::string(words[1]),
                         std::string(tab == std::string_view::npos ? "" : line.substr(tab + 1))});
    }
    return entries;
  }

  std::string top_;
  std::string own_;
  std::string common_;
  bool uses_reftable_;
};

std::optional<RealHead> find_head(const store::Stage& stage) {
  const auto tree = find_work_tree(stage.workspace());
  return tree && tree->top == stage.workspace() ? std::optional(RealHead(*tree)) : std::nullopt;
}

std::string notes_file(const store::Stage& stage) {
  return join(stage.shared_directory(), "heads");
}

// Reads `heads`, oldest first. Each line is "SECONDS NANOSECONDS :COMMIT :BRANCH". Earlier versions wrote the file
// without a checksum.
std::vector<Note> read_notes(const store::Stage& stage) {
  const std::string bytes = read_file_or_empty(notes_file(stage));
  std::istringstream text(bytes.starts_with('#') ? std::string(unseal(bytes).value_or("")) : bytes);
  std::vector<Note> notes;
  int64_t seconds = 0;
  uint32_t nanoseconds = 0;
  for (std::string commit, branch; text >> seconds >> nanoseconds >> commit >> branch;) {
    notes.push_back({{seconds, nanoseconds}, {branch.substr(1), commit.substr(1)}});
  }
  return notes;
}

// Updates `head` by one reflog entry. The entry gives the new commit, but a change of branch shows only in its message.
void replay(const LogEntry& entry, Head& head) {
  head.commit = entry.commit;
  const std::string& message = entry.message;
  const bool changes_branch = message.starts_with("checkout: moving") || message.starts_with("Branch: renamed") ||
                              (message.starts_with("rebase") && message.find("returning to") != std::string::npos);
  if (changes_branch) head.branch = short_ref_name(message.substr(message.rfind(' ') + 1));
}

}  // namespace

void note_head(const store::Stage& stage, Time at_latest) {
  try {
    const auto real = find_head(stage);
    if (!real) return;
    std::vector<Note> notes = read_notes(stage);
    const Time since = std::min(real->last_written(), at_latest);
    if (!notes.empty() && notes.back().since == since) return;
    notes.push_back({since, real->read()});
    std::string text;
    for (size_t at = notes.size() - std::min(notes.size(), kMostNotes); at < notes.size(); ++at) {
      const auto& [time, head] = notes[at];
      text += fmt::format("{} {} :{} :{}\n", time.seconds(), time.nanoseconds(), head.commit, head.branch);
    }
    replace_file(notes_file(stage), seal(text), false);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it serves only a warning
  }
}

std::optional<Head> head_if_moved_since(const store::Stage& stage, Time time) {
  const auto real = find_head(stage);
  if (!real || real->last_written() <= time) return std::nullopt;
  const Head now = real->read();

  std::optional<Note> then;
  for (const Note& note : read_notes(stage)) {
    if (note.since <= time) then = note;
  }
  // The last note may be days older than `time` if the view has stayed mounted, so replay the reflog from the note up
  // to `time`.
  const bool is_noted = then.has_value();
  bool is_logged_later = false;
  for (const LogEntry& entry : real->log()) {
    if (entry.seconds >= time.seconds() + (is_noted ? 0 : 1)) {
      is_logged_later = true;
    } else if (!is_noted || entry.seconds >= then->since.seconds()) {
      if (!then) then = Note{{}, now};
      replay(entry, then->head);
    }
  }
  if (!then) return is_logged_later ? std::optional(now) : std::nullopt;
  const bool is_same = then->head.commit == now.commit && (now.branch.empty() || then->head.branch == now.branch);
  return is_same ? std::nullopt : std::optional(now);
}

bool has_noted_commit(const store::Stage& stage) {
  std::string ids;
  for (const Note& note : read_notes(stage)) ids += note.head.commit.empty() ? "" : note.head.commit + "\n";
  if (ids.empty() || !find_head(stage)) return false;
  const Git git = Git::in_work_tree(stage.workspace());
  return git.try_run({"cat-file", "--batch-check=%(objecttype)"}, ids).output.find("commit\n") != std::string::npos;
}

}  // namespace stage::stager
