#include "fusefs/adapter/settings_filter.h"

#include <algorithm>

#include "base/error.h"
#include "home/sharing.h"
#include "home/tokens.h"
#include "layer/compare.h"

namespace stage::fusefs {
namespace {

constexpr uint64_t kLargestSettings = 1 << 20;

}  // namespace

SettingsFilter::SettingsFilter(layer::Layer& layer, const policy::Rules& rules)
    : layer_(layer), passage_(layer), holder_(layer) {
  for (uint32_t index = 0; index < rules.size(); ++index) {
    if (rules[index].source == home::kToolSettings) rules_.insert(index);
  }
}

bool SettingsFilter::covers(const policy::Verdict& verdict) const {
  return std::ranges::any_of(verdict.rules, [&](uint32_t rule) { return rules_.contains(rule); });
}

void SettingsFilter::before_lookup(layer::Node& directory, Name name) {
  if (!passage_.is_in_place(directory)) return;
  const std::string path = join(passage_.path_of(directory), name);
  const std::lock_guard lock(mutex_);
  const layer::Passage::Staged staged = passage_.look(path);
  const auto real = passage_.workspace().stat(path);
  if (staged.record && !staged.record->borrows()) {
    const bool is_our_copy = home::is_copy_without_tokens(*staged.record, staged.base ? &*staged.base : nullptr);
    if (!is_our_copy || (real && staged.base->version.untouched_in(*real)) || !passage_.give_up(path, staged)) return;
  } else if (staged.record ? staged.record->origin->path != path : staged.base.has_value()) {
    return;
  }
  const auto content = real ? layer::workspace_content(passage_.workspace(), path) : std::nullopt;
  if (!content || content->size > kLargestSettings) return;
  const std::string settings = content->read_all();
  std::string shown = home::without_tokens(settings);
  if (shown == settings) return;
  // Passing the filtered text as the base makes the copy a new node. So it shares no cached page with the real file,
  // which has the token.
  const std::string base = shown;
  holder_.hold({{path, *real, std::move(shown), base}}, {});
}

void SettingsFilter::require_no_tokens(layer::Node& node) {
  if (!passage_.borrows_file(node)) return;
  const layer::Reading reading = layer_.read(node);
  std::string settings(kLargestSettings + 1, '\0');
  settings.resize(reading.content.read(settings, 0));
  if (settings.size() > kLargestSettings || home::without_tokens(settings) != settings) throw Errno(EACCES);
}

}  // namespace stage::fusefs
