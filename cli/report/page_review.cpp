#include "cli/report/page_review.h"

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <set>

#include "base/text.h"
#include "cli/report/observed.h"
#include "cli/report/policy_flags.h"
#include "stager/changes/git_summary.h"
#include "stager/changes/selection.h"
#include "stager/changes/summary.h"
#include "stager/diff/patch.h"
#include "stager/history/checkpoints.h"

namespace stage::cli {
namespace {

constexpr size_t kLongestPatch = 8 << 20;

class Secrets {
 public:
  Secrets(store::Catalogue& catalogue, const policy::Rules& today) {
    matchers_.emplace_back(today);
    for (const policy::Rules& rules : policies_of(catalogue, "")) matchers_.emplace_back(rules);
    // A file keeps its rule when it is renamed or linked, which only the events tell.
    observe::Observations(catalogue, {}).for_each_event([&](const observe::Event& event, int64_t /*mount*/) {
      if (event.rule.starts_with("fs.warn.") || event.rule.starts_with("fs.ask.")) seen_.insert(event.path);
    });
  }

  bool covers(std::string_view path) const {
    return seen_.contains(path) || std::any_of(matchers_.begin(), matchers_.end(), [&](const auto& matcher) {
             return matcher.walk(path, false).verdict.watched;
           });
  }

 private:
  std::list<policy::Matcher> matchers_;
  std::set<std::string, std::less<>> seen_;
};

}  // namespace

observe::Review review_for_page(Context& context, store::Catalogue& catalogue, const std::vector<std::string>& paths) {
  observe::Review review{.summary = stager::Summary().text()};
  const store::Stage& stage = context.stage();
  if (!stage.exists()) return review;
  for (const layer::Mark& mark : stager::checkpoints_of(stage)) {
    review.checkpoints.push_back({mark.time.unix_ms(), fmt::format("{} {}", stager::ref_of(mark.id), mark.label)});
  }

  const policy::Rules rules = rules_in_force(context);
  const layer::Snapshot snapshot(stage);
  stager::Changes changes = stager::find_real_changes(snapshot);
  stager::Selection selection(paths);
  std::erase_if(changes, [&](const stager::Change& change) { return !selection.covers(change); });
  stager::classify(changes, snapshot, rules);
  review.summary = stager::summarize(changes).text();
  if (snapshot.damage()) review.remarks.push_back(*snapshot.damage());

  const Secrets secrets(catalogue, rules);
  const stager::PatchOptions options{.escape = true, .withhold = [&](auto path) { return secrets.covers(path); }};
  stager::write_patch(snapshot, changes, options, [&](std::string_view text) {
    if (review.patch.size() <= kLongestPatch) review.patch += text;
  });
  if (review.patch.size() > kLongestPatch) {
    review.patch.resize(review.patch.rfind('\n', kLongestPatch) + 1);
    review.remarks.push_back(
        fmt::format("The diff is cut at {}; `stage diff` has all of it.", size_text(kLongestPatch)));
  }
  return review;
}

}  // namespace stage::cli
