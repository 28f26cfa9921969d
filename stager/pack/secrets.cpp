#include "stager/pack/secrets.h"

#include <algorithm>
#include <map>

#include "observe/queries.h"
#include "stager/bundle/seal.h"
#include "stager/pack/catalogue_rows.h"

namespace stage::pack {

Secrets::Secrets(const store::Stage& stage, store::Volume volume, const policy::Rules& today) {
  store::Catalogue catalogue(stage, book_of(volume));
  matchers_.emplace_back(today);
  std::set<std::string> policies;
  std::map<int64_t, store::Mount> mounts;
  for (store::Mount& mount : catalogue.mounts()) {
    if (policies.insert(mount.encoded_rules).second) matchers_.emplace_back(policy::decode_rules(mount.encoded_rules));
    mounts.emplace(mount.number, std::move(mount));
  }
  // A renamed or linked file keeps the rule of its old path, and only the events record that.
  observe::Observations(catalogue, {}).for_each_event([&](const observe::Event& event, int64_t number) {
    if (!event.rule.starts_with("fs.warn.") && !event.rule.starts_with("fs.ask.")) return;
    seen_.insert(event.path);
    const store::Mount& mount = mounts[number];
    const bool may_be_open = event.op == observe::Op::open || mount.observe == "light";
    if (may_be_open && event.outcome == observe::Outcome::succeeded) opened_in_.insert(mount.id);
  });
}

bool Secrets::covers(std::string_view path) const {
  return seen_.contains(path) || std::any_of(matchers_.begin(), matchers_.end(), [&](const policy::Matcher& matcher) {
           return matcher.walk(path, false).verdict.watched;
         });
}

bool Secrets::covers_source_of(const layer::Record* record) const {
  const auto is_covered = [&](const std::string& path) { return covers(path); };
  return record != nullptr && ((record->origin && covers(record->origin->path)) ||
                               std::any_of(record->former_paths.begin(), record->former_paths.end(), is_covered));
}

// This edits the text. No string in a bundle holds a raw newline, so `stdout` and `stderr` each have a line to
// themselves.
std::string without_output(std::string bundle) {
  bool has_changed = false;
  for (const std::string_view lead : {"\n      \"stdout\": \"", "\n      \"stderr\": \""}) {
    const size_t found = bundle.find(lead);
    if (found == std::string::npos) continue;
    const size_t start = found + lead.size() - 1;
    const size_t size = bundle.rfind('"', bundle.find('\n', start)) + 1 - start;
    if (size == 2) continue;
    bundle.replace(start, size, "null");
    has_changed = true;
  }
  if (!has_changed) return bundle;
  bundle.replace(bundle.rfind(",\n  \"record_sha256\""), std::string::npos, "\n}\n");
  bundle::seal(bundle);
  return bundle;
}

}  // namespace stage::pack
