#include "stager/run/agent_files.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "base/files.h"
#include "base/path.h"
#include "home/home_paths.h"
#include "home/sharing.h"
#include "layer/snapshot.h"
#include "stager/run/sharing.h"

namespace stage::run {
namespace {

// An agent's other secret files are settings, which it writes again at every start, so losing them does no harm.
bool holds_tokens_or_history(std::string_view path) {
  constexpr std::array kParts{"auth", "token", "secret", "credentials"};
  return path.ends_with(".db") ||
         std::ranges::any_of(kParts, [&](const char* part) { return path.find(part) != std::string_view::npos; });
}

}  // namespace

AgentFiles agent_files(const store::Stage& stage) {
  AgentFiles found;
  const auto root = home::layer_root(stage);
  if (!root) return found;
  const home::Sharing shared = home::shared_so_far(stage);
  std::vector<std::pair<std::string, home::Sharing>> agents;
  std::vector<std::string> secrets;
  for (const Profile& profile : known_profiles()) {
    agents.emplace_back(profile.name, sharing_of(profile, *root));
    for (const std::string& secret : profile.secrets) secrets.push_back(resolve_what_exists(secret));
  }
  const auto visit = [&](const std::string& path, const layer::Record& record) {
    if (!record.is_file() || record.borrows() || record.attributes.size == 0) return;
    if (shared.kind_of(path, false) != home::Sharing::Kind::none) return;
    const std::string real = join(*root, path);
    for (const auto& [name, sharing] : agents) {
      const home::Sharing::Kind kind = sharing.kind_of(path, false);
      if (kind != home::Sharing::Kind::none && kind != home::Sharing::Kind::lock) found.unshared = {real, name};
    }
    const auto covers = [&](const std::string& secret) { return real.starts_with(secret); };
    if (holds_tokens_or_history(path) && std::ranges::any_of(secrets, covers))
      found.secrets.push_back(home::shown_in_home(real));
  };
  const auto look = [&](layer::State& stored, const layer::Snapshot& /*snapshot*/) {
    layer::for_each_entry(std::exchange(stored, {}), visit);
  };
  const layer::Snapshot snapshot(stage, store::Volume::home, std::nullopt, look);
  return found;
}

}  // namespace stage::run
