#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "layer/layer.h"
#include "observe/recorder.h"
#include "policy/policy.h"

namespace stage::fusefs {

class HomeView;

// False only in the build that measures what policy and counting cost.
constexpr bool kObserves = STAGE_OBSERVATION;

inline int strictness(const policy::Verdict& verdict) {
  return 2 * static_cast<int>(verdict.winner) + (verdict.readonly ? 1 : 0);
}

// The file or name that a request is about: the counters that it goes to, and what the rules say of it. A node's "known
// paths" are its names in the view, its origin in the workspace, and the paths under a rule that it was moved from.
struct Subject {
  observe::Path* path = nullptr;
  const policy::Position* position = nullptr;  // the pattern matcher's state after its path in the view
  const policy::Verdict* verdict = nullptr;    // the strictest verdict among its known paths
  bool mixed = false;                          // the known paths differ in the matcher's state

  bool is_denied() const { return verdict->winner == policy::Class::deny; }
  // True if the subject is denied outright. A denied directory is not sealed if an `allow` rule makes an exception
  // below it, since callers must then be able to pass through it.
  bool is_sealed(bool is_directory) const { return is_denied() && !(is_directory && verdict->exception_below); }
};

// A name that has been looked up. It holds the node's reference until that is given to the kernel.
class Entry {
 public:
  Entry(layer::Layer& layer, const Subject& of) : subject(of), layer_(&layer) {}
  Entry(Entry&& other) noexcept
      : subject(other.subject),
        found(other.found),
        failure(other.failure),
        is_uncached(other.is_uncached),
        layer_(std::exchange(other.layer_, nullptr)) {}
  ~Entry() {
    if (layer_ != nullptr && found.node != nullptr) layer_->forget(*found.node, 1);
  }

  bool is_directory() const { return S_ISDIR(found.stat.attributes.mode); }
  void give_to_kernel() { layer_ = nullptr; }

  Subject subject;
  layer::Found found;
  int failure = 0;           // why the lookup failed, if not just because the name is absent
  bool is_uncached = false;  // the kernel must look the name up each time: see layer::AssumedOpens::needs_each_lookup

 private:
  layer::Layer* layer_;
};

// Finds the Subject of a request. Each node caches its Subject in its Label, so most requests match no pattern and take
// no lock here. A label is valid only while its `era` equals the gate's. A directory rename or a verb may change the
// paths of many nodes at once, and calls end_era() to make all labels invalid. Thread-safe.
class Gate {
 public:
  // Without a recorder nothing is counted. `home` is null for any other view.
  Gate(layer::Layer& layer, const policy::Rules& rules, observe::Recorder* recorder, HomeView* home);

  // The recorder limits how many paths get counters of their own. With `changed`, this path gets them regardless.
  Subject of(layer::Node& node, bool changed = false);
  // The Subject of a name that is about to be created.
  Subject of(layer::Node& directory, Name name, bool is_directory, bool changed = true);
  Entry look_up(layer::Node& directory, Name name, bool changed = false);
  // Labels a node that has just been created under `subject`, and wraps it in an Entry.
  Entry adopt(const layer::Found& found, const Subject& subject);

  // Whether a `deny` rule matches the name. This counts nothing, and does not look the name up.
  bool is_denied(const layer::Node& directory, Name name, bool is_directory);

  // The known paths that a node must remember when it is renamed or linked to `target`. Without them, `mv .env x; cat
  // x` would escape the rule for .env.
  std::vector<std::string> paths_to_remember(layer::Node& node, const Subject& source, const Subject& target);
  // What moving a directory does to the names under it.
  struct Landing {
    // the strictest verdict that a name gains by the move; null if none gains one
    const policy::Verdict* strictest = nullptr;
    // The names that the kernel must now ask about each time, and their directories.
    std::vector<std::pair<Entry, std::string>> watched;
  };
  Landing land(const Entry& directory, const Subject& target);

  static void unlabel(layer::Node& node) { node.label.era.store(0, std::memory_order_release); }
  void end_era() { era_ += 2; }

 private:
  uint64_t era() const { return era_.load(std::memory_order_acquire); }
  static void label(layer::Node& node, const Subject& subject, uint64_t era);
  Subject judge(const std::vector<std::string>& paths, bool is_directory, bool changed);
  const policy::Verdict* both(const policy::Verdict& one, const policy::Verdict& other);

  layer::Layer& layer_;
  const policy::Matcher matcher_;
  observe::Recorder* const recorder_;
  HomeView* const home_;
  std::mutex mutex_;  // guards joint_verdicts_; no other lock is taken under it
  std::map<std::vector<uint32_t>, policy::Verdict> joint_verdicts_;
  std::atomic<uint64_t> era_ = 2;  // always even, since a Label stores Subject::mixed in the lowest bit
};

}  // namespace stage::fusefs
