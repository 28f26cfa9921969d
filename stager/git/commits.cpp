#include "stager/git/commits.h"

#include "base/error.h"
#include "stager/git/queries.h"

namespace stage::stager {

std::optional<size_t> Commits::count(const std::string& tip, const std::vector<std::string>& others) {
  try {
    return commits_between(repository_, others, {tip}).size();
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace stage::stager
