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

// What a request is about: where it is counted, and what the rules say.
struct Subject {
  observe::Path* path = nullptr;
  const policy::Position* position = nullptr;  // of its path in the view
  const policy::Verdict* verdict = nullptr;    // the strictest over all its known paths
  bool mixed = false;                          // some known path has another position

  bool is_denied() const { return verdict->winner == policy::Class::deny; }
  // Denied, and not even to be passed through.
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
        is_minded(other.is_minded),
        layer_(std::exchange(other.layer_, nullptr)) {}
  ~Entry() {
    if (layer_ != nullptr && found.node != nullptr) layer_->forget(*found.node, 1);
  }

  bool is_directory() const { return S_ISDIR(found.stat.attributes.mode); }
  void give_to_kernel() { layer_ = nullptr; }

  Subject subject;
  layer::Found found;
  int failure = 0;         // why the lookup failed, if not just because the name is absent
  bool is_minded = false;  // see layer::AssumedOpens::is_minded

 private:
  layer::Layer* layer_;
};

// Finds the Subject of a request. A node keeps its own in its Label, so that most requests match no pattern and take no
// lock here. Labels are of an era, which ends when a rename or a verb may have changed the paths of many nodes.
// Thread-safe.
class Gate {
 public:
  // Without a recorder nothing is counted. `home` is null for any other view.
  Gate(layer::Layer& layer, const policy::Rules& rules, observe::Recorder* recorder, HomeView* home);

  // A path that is `changed` gets counters even past their limit.
  Subject of(layer::Node& node, bool changed = false);
  // For a name that is to be made.
  Subject of(layer::Node& directory, Name name, bool is_directory, bool changed = true);
  Entry look_up(layer::Node& directory, Name name, bool changed = false);
  // For a node that has just been made under `subject`.
  Entry adopt(const layer::Found& found, const Subject& subject);

  // Counts nothing, and looks nothing up.
  bool is_denied(const layer::Node& directory, Name name, bool is_directory);

  // What a node must remember of its known paths when it goes to `target`, lest it shake off a rule.
  std::vector<std::string> paths_to_remember(layer::Node& node, const Subject& source, const Subject& target);
  // What moving a directory does to the names under it.
  struct Landing {
    const policy::Verdict* strictest = nullptr;  // of those that become stricter, if any do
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
  std::mutex mutex_;  // a leaf; guards joint_verdicts_
  std::map<std::vector<uint32_t>, policy::Verdict> joint_verdicts_;
  std::atomic<uint64_t> era_ = 2;  // even; a Label adds 1 for `mixed`
};

}  // namespace stage::fusefs
