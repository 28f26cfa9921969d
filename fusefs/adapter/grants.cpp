#include "fusefs/adapter/grants.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <string>

#include "base/fd.h"

namespace stage::fusefs {
namespace {

constexpr int kMostAncestors = 1024;

struct Lineage {
  pid_t process = 0;
  pid_t parent = 0;
};

// Reads /proc/TID/status. Reading /proc/TID/stat would take a lock that the thread holds during an exec, while it waits
// for our reply.
Lineage lineage_of(pid_t thread) {
  const Fd file = try_open_at(AT_FDCWD, "/proc/" + std::to_string(thread) + "/status", O_RDONLY);
  std::array<char, 512> buffer{};
  const ssize_t size = file ? read(file.get(), buffer.data(), buffer.size()) : 0;
  const std::string_view status(buffer.data(), std::max<ssize_t>(size, 0));
  const auto number = [&](std::string_view label) {
    pid_t value = 0;
    const size_t at = status.find(label);
    if (at != std::string_view::npos) std::from_chars(status.data() + at + label.size(), status.end(), value);
    return value;
  };
  return {number("\nTgid:\t"), number("\nPPid:\t")};
}

}  // namespace

void Grants::add(pid_t run, home::Sharing sharing) {
  const std::lock_guard lock(mutex_);
  grants_[run] = std::make_shared<const home::Sharing>(std::move(sharing));
  combine();
}

Grants::Grant Grants::remove(pid_t run) {
  const std::lock_guard lock(mutex_);
  const auto entry = grants_.extract(run);
  combine();
  return entry ? entry.mapped() : nullptr;
}

void Grants::combine() {
  auto all = std::make_shared<home::Sharing>();
  for (const auto& [run, grant] : grants_) all->add(*grant);
  has_paths_ = all->has_paths();
  all_ = all->has_paths() ? std::move(all) : nullptr;
}

Grants::Grant Grants::of(pid_t thread) const {
  std::unique_lock lock(mutex_);
  const auto grants = grants_;
  lock.unlock();
  for (int depth = 0; !grants.empty() && thread > 1 && depth < kMostAncestors; ++depth) {
    const Lineage lineage = lineage_of(thread);
    if (const auto found = grants.find(lineage.process); found != grants.end()) return found->second;
    thread = lineage.parent;
  }
  return nullptr;
}

Grants::Grant Grants::all() const {
  if (!has_paths_) return nullptr;
  const std::lock_guard lock(mutex_);
  return all_;
}

}  // namespace stage::fusefs
