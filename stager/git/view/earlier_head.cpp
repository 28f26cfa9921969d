#include "stager/git/view/earlier_head.h"

#include <algorithm>
#include <span>
#include <sstream>

#include "stager/git/conventions.h"
#include "stager/git/view/checkout_state.h"

namespace stage::stager {
namespace {

constexpr size_t kMostEntries = 1000;
constexpr std::string_view kSwitch = "checkout: moving from ";

struct LogEntry {
  std::string before, after;
  int64_t seconds = 0;
  std::string message;
};

// Parses the end of a reflog. Each line is "BEFORE AFTER NAME <ADDRESS> SECONDS ZONE<tab>MESSAGE".
std::vector<LogEntry> last_entries(const std::string& log) {
  std::vector<LogEntry> entries;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    const size_t tab = std::min(line.find('\t'), line.size());
    LogEntry entry{.message = line.substr(std::min(tab + 1, line.size()))};
    std::istringstream(line) >> entry.before >> entry.after;
    std::istringstream(line.substr(line.rfind('>', tab) + 1)) >> entry.seconds;
    if (is_object_id(entry.before) && is_object_id(entry.after)) entries.push_back(std::move(entry));
  }
  if (entries.size() > kMostEntries) entries.erase(entries.begin(), entries.end() - kMostEntries);
  return entries;
}

// Estimates when the stage first changed the index, which is not recorded. It takes the oldest git file that the stage
// wrote after the user last wrote that index.
Time time_of_takeover(MountedGitFiles& files, const CheckoutPaths& checkout) {
  const auto base = files.base(checkout.own("index"));
  const Time written = base ? base->version.attributes.ctime : Time{};
  std::optional<Time> first;
  files.holder().inspect([&](const layer::State& state) {
    visit_records(state, checkout.repository, [&](const std::string& /*path*/, const layer::Record& record) {
      const Time time = record.attributes.ctime;
      if (record.is_file() && time >= written) first = std::min(first.value_or(time), time);
      return true;
    });
  });
  return first.value_or(written);
}

// True if the reflog entry was made after `time`. A reflog has whole seconds, so within the same second the mtime of a
// new commit's object file decides.
bool is_after(const layer::Workspace& workspace, const CheckoutPaths& checkout, const LogEntry& entry, Time time) {
  if (entry.seconds > time.seconds()) return true;
  if (!entry.message.starts_with("commit")) return false;
  const auto object =
      workspace.stat(checkout.shared("objects/" + entry.after.substr(0, 2) + "/" + entry.after.substr(2)));
  return object && object->attributes.mtime > time;
}

// Returns the bytes that HEAD had before the reflog entries `later`, which are oldest first.
std::optional<std::string> head_before(std::span<const LogEntry> later, const CheckoutPaths& checkout, Moment& moment) {
  for (const LogEntry& entry : later) {
    if (!entry.message.starts_with(kSwitch)) continue;
    const std::string from =
        entry.message.substr(kSwitch.size(), entry.message.find(' ', kSwitch.size()) - kSwitch.size());
    return is_object_id(from) ? later.front().before + "\n" : "ref: refs/heads/" + from + "\n";
  }
  const bool began_rebase = std::ranges::any_of(
      later, [](const LogEntry& entry) { return entry.message.find("(start)") != std::string::npos; });
  const auto rebased = began_rebase ? moment.read(checkout.own("rebase-merge/head-name")) : std::nullopt;
  if (rebased && rebased->starts_with("refs/")) return "ref: " + *rebased;
  const auto head = moment.read(checkout.own("HEAD"));
  return branch_named_by(head).empty() ? later.front().before + "\n" : head;
}

// True if the branch has moved to a commit that the user's HEAD has not been on since. An apply of the stage's commits
// does that. If an earlier checkpoint is then restored, only its index is staged, and the branch must not be moved
// back.
bool has_got_staged_commit(std::span<const LogEntry> later, const CheckoutPaths& checkout, const std::string& branch,
                           Moment& moment) {
  const auto log = last_entries(moment.read(checkout.shared("logs/" + branch)).value_or(""));
  if (log.empty() || log.back().message.starts_with("branch:") || log.back().message.starts_with("fetch")) return false;
  return std::ranges::none_of(later, [&](const LogEntry& entry) {
    return entry.before == log.back().after || entry.after == log.back().after;
  });
}

}  // namespace

void recover_earlier_head(MountedGitFiles& files, const CheckoutPaths& checkout, Moment& moment) {
  const Time time = time_of_takeover(files, checkout);
  const Moment::File* log = moment.file(checkout.own("logs/HEAD"));
  const auto entries =
      log != nullptr && log->version.attributes.mtime > time ? last_entries(log->read()) : std::vector<LogEntry>();
  if (!entries.empty()) {
    // The log was written after `time`, so at least its last entry is later.
    auto first = std::find_if(entries.begin(), entries.end() - 1, [&](const LogEntry& entry) {
      return is_after(files.workspace(), checkout, entry, time);
    });
    // If HEAD itself was written after `time`, the last switch is later too.
    const Moment::File* head_file = moment.file(checkout.own("HEAD"));
    const auto last_switch = std::find_if(entries.rbegin(), entries.rend(),
                                          [](const LogEntry& entry) { return entry.message.starts_with(kSwitch); });
    if (head_file != nullptr && head_file->version.attributes.mtime > time && last_switch != entries.rend())
      first = std::min(first, last_switch.base() - 1);
    const auto head = head_before({first, entries.end()}, checkout, moment);
    moment.put(checkout.own("HEAD"), head);
    const bool was_unborn = first->before.find_first_not_of('0') == std::string::npos;
    const std::string branch = branch_named_by(head);
    if (!branch.empty() && !has_got_staged_commit({first, entries.end()}, checkout, branch, moment)) {
      moment.put(checkout.shared(branch), was_unborn ? std::nullopt : std::optional(first->before + "\n"));
      if (was_unborn) {
        for (const std::string& path :
             {checkout.shared("packed-refs"), checkout.shared("logs/" + branch), checkout.own("logs/HEAD")})
          moment.put(path, std::nullopt);
      }
    }
  }
  for (const std::string_view name : kOperationNames) moment.drop_if_written_after(checkout.own(name), time);
}

}  // namespace stage::stager
