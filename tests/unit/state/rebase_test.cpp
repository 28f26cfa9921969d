#include "state/rebase.h"

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <set>

#include "state/expansion.h"
#include "state/invariants.h"
#include "state/normal_form.h"
#include "tests/unit/state/memory_tree.h"

namespace stage::layer::test {
namespace {

constexpr uint64_t kSeeds = 1500;

std::string text_of(const Picture& picture) {
  std::string text = "\n";
  for (const auto& [path, line] : picture) text.append(path).append(": ").append(line).append("\n");
  return text;
}

std::string text_of(const State& state) {
  Picture lines;
  const auto describe = [](const Record& record) {
    const std::string origin =
        record.origin ? fmt::format("{} of {} links", record.origin->path, record.origin->version.attributes.links)
                      : "nowhere";
    return fmt::format("id {}, own {}, {} links, from {}", record.id % 100000, record.own, record.attributes.links,
                       origin);
  };
  for (const auto& [id, record] : state.records()) lines[fmt::format("#{}", id % 100000)] = describe(record);
  for_each_entry(
      state, [&](const std::string& path, const Record& record) { lines[path] = std::to_string(record.id % 100000); });
  for (const auto& [directory, claims] : state.all_claims()) {
    for (const auto& [name, base] : claims)
      lines[join(directory, name)] += fmt::format(" claims {}", base.version.identity.inode);
  }
  return text_of(lines);
}

// A workspace, and what an agent has made of it.
struct Scene {
  explicit Scene(uint64_t seed) : user(seed, 100), agent(~seed, 1000) {
    user.act(lower.tree, 25);
    view = lower.tree;
    agent.act(view, agent.below(14));
  }

  // Describes the view to `wanted`, in one of the many equivalent ways. With `is_verbose`, unchanged files may have
  // bytes of their own.
  void say(WantedView& wanted, bool is_verbose) {
    for (const auto& [path, slot] : wanted.paths()) wanted.follow(path);
    for (const auto& [path, item] : lower.tree) {
      if (is_untouched(path) && !has_gained_names(item) && agent.below(2) == 0) continue;
      Base base{*lower.stat(path)};
      if (!item.is_directory()) base.digest = digest_of(item.bytes);
      wanted.set_base(path, base);
    }
    std::map<uint64_t, NodeId> ids;
    for (const auto& [path, item] : view) {
      if (is_untouched(path) && wanted.base_at(path) == nullptr) continue;
      const auto [id, is_new] = ids.try_emplace(item.file);
      const Record record = is_new ? record_for(path, item, wanted, is_verbose) : *wanted.record(id->second);
      id->second = record.id;
      wanted.show(path, record);
    }
  }

  Record record_for(const std::string& path, const Item& item, WantedView& wanted, bool is_verbose) {
    const auto origin = std::ranges::find(lower.tree, item.file, [](const auto& entry) { return entry.second.file; });
    Record record{.id = wanted.new_id(), .attributes = {.size = item.bytes.size(), .mode = item.mode, .links = 1}};
    if (origin != lower.tree.end()) {
      // Sometimes the record gets an id other than the file's, so that it cannot stand for the file's other names.
      const NodeId id = agent.below(4) == 0 || wanted.record(item.file) != nullptr ? record.id : item.file;
      const std::string& from = has_same_file(path) ? path : origin->first;
      record = borrowing_record(id, from, *lower.stat(from));
      record.attributes.mode = item.mode;
      if (item.mode != origin->second.mode || (is_verbose && agent.below(2) == 0)) record.own |= kOwnMode;
      if (item.bytes == origin->second.bytes && (!is_verbose || agent.below(2) == 0)) return record;
      record.own = kOwnAll;
    }
    if (!item.is_directory()) record.blob = lower.store(item.bytes);
    return record;
  }

  // True if the agent has linked a file that had one name. A record stands for names that it does not list only if the
  // workspace's file was a hard link.
  bool has_gained_names(const Item& item) const { return links_of(lower.tree, item) == 1 && links_of(view, item) > 1; }

  bool has_same_file(const std::string& path) const {
    return lower.tree.contains(path) && view.contains(path) && lower.tree.at(path).file == view.at(path).file;
  }

  // True if the agent has left the path, and each directory above it, as it was.
  bool is_untouched(std::string_view path) const {
    const std::string key(path);
    return path.empty() || (has_same_file(key) && lower.tree.at(key).mode == view.at(key).mode &&
                            lower.tree.at(key).bytes == view.at(key).bytes && is_untouched(parent_of(path)));
  }

  State rebased(const State& present, bool is_verbose) {
    WantedView wanted(present);
    say(wanted, is_verbose);
    State state = present;
    state.apply(rebase(present, wanted, lower));
    REQUIRE(check_invariants(state).value_or("") == "");
    return state;
  }

  Actor user;
  Actor agent;
  MemoryLower lower;
  Tree view;
};

}  // namespace

TEST_CASE("rebase shows the wanted view, however that is said and whatever was staged") {
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    CAPTURE(seed);
    Scene scene(seed);
    State state;
    for (int round = 0; round < 3; ++round) {
      state = scene.rebased(state, true);
      INFO(text_of(picture_of(scene.lower.tree)), text_of(state));
      REQUIRE(text_of(picture_of(state, scene.lower)) == text_of(picture_of(scene.view)));
      scene.agent.act(scene.view, 4);
    }
  }
}

TEST_CASE("rebase leaves a state in normal form as it is") {
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    CAPTURE(seed);
    Scene scene(seed);
    const State state = scene.rebased({}, true);
    INFO(text_of(state), text_of(least_state(state, WantedView(state), scene.lower)));
    REQUIRE(rebase(state, WantedView(state), scene.lower).size() == 0);
  }
}

TEST_CASE("a view that equals the workspace takes no state at all") {
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    CAPTURE(seed);
    Scene scene(seed);
    const State changed = scene.rebased({}, true);
    scene.view = scene.lower.tree;
    const State state = scene.rebased(changed, false);
    REQUIRE(state.records().size() + state.all_claims().size() + state.all_entries().size() == 0);
  }
}

TEST_CASE("what the stage has not changed follows the workspace, however it was staged") {
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    CAPTURE(seed);
    Scene scene(seed);
    scene.view = scene.lower.tree;
    State state = scene.rebased({}, true);
    const std::string before = text_of(state);
    scene.user.act(scene.lower.tree, 6);
    catch_up(state, scene.lower);
    INFO(before, text_of(picture_of(scene.lower.tree)), text_of(state));
    REQUIRE(check_invariants(state).value_or("") == "");
    const auto without_links = [](Tree tree) {
      uint64_t file = 0;
      for (auto& [path, item] : tree) item.file = ++file;
      return text_of(picture_of(tree));
    };
    REQUIRE(without_links(Viewer(state, scene.lower).tree) == without_links(scene.lower.tree));
  }
}

TEST_CASE("what the user adds to a directory shows, whoever made that directory") {
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    CAPTURE(seed);
    Scene scene(seed);
    State state = scene.rebased({}, true);
    std::set<std::string> added;
    for (const auto& [path, item] : scene.view) {
      if (!item.is_directory() || !has_directory(scene.lower.tree, parent_of(path))) continue;
      scene.lower.tree.try_emplace(path, Item{5000 + item.file, item.mode});
      if (!has_directory(scene.lower.tree, path)) continue;
      scene.lower.tree[join(path, "users" + std::to_string(item.file))] = {9000 + item.file, S_IFREG | 0644, path};
      added.insert(path);
    }
    catch_up(state, scene.lower);
    REQUIRE(check_invariants(state).value_or("") == "");
    INFO(text_of(picture_of(scene.lower.tree)), text_of(state));
    // The user's new file may have moved along with a directory that the agent has moved.
    for (const auto& [path, item] : Viewer(state, scene.lower).tree) {
      if (name_of(path).starts_with("users")) added.erase(item.bytes);
    }
    REQUIRE(added.size() == 0);
  }
}

TEST_CASE("the expansion of a moved directory at a checkpoint changes nothing that the view shows later") {
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    CAPTURE(seed);
    Scene scene(seed);
    Tree& workspace = scene.lower.tree;
    if (!has_directory(workspace, "a")) continue;
    const Version moved = *scene.lower.stat("a");
    State lazy;
    lazy.apply({Put{borrowing_record(kRootId, "", *scene.lower.stat(""))}, Put{borrowing_record(7, "a", moved)},
                Link{kRootId, "moved", 7}, Claim{"a", {moved}}});
    State expanded = lazy;
    expanded.apply(expand_moved_directories(expanded, scene.lower));
    REQUIRE(picture_of(expanded, scene.lower) == picture_of(lazy, scene.lower));

    scene.user.act(workspace, 5);
    const auto shown = [&](State& state) {
      catch_up(state, scene.lower);
      REQUIRE(check_invariants(state).value_or("") == "");
      Picture picture;
      for (const auto& [path, item] : Viewer(state, scene.lower).tree)
        picture[path] = std::to_string(item.mode) + item.bytes;
      return text_of(picture);
    };
    INFO(text_of(picture_of(workspace)), text_of(expanded));
    REQUIRE(shown(expanded) == shown(lazy));
  }
}

}  // namespace stage::layer::test
