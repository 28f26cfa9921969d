#include "layer/node_table.h"

#include <doctest/doctest.h>

#include <map>
#include <random>
#include <string>
#include <utility>
#include <vector>

namespace stage::layer {

TEST_CASE("a node table finds each name and id through random links, renames and removals") {
  constexpr uint32_t kFiles = 300;
  NodeTable table([](Node& /*node*/) {});
  std::vector<Pin> files;
  for (NodeId id = 2; id < 2 + kFiles; ++id)
    files.emplace_back(table, &table.add(id, {.attributes = {.mode = S_IFREG, .links = id % 5 == 0 ? 3U : 1U}}));
  const Pin other(table, &table.add(2 + kFiles, {.attributes = {.mode = S_IFDIR}}));
  std::map<std::pair<Node*, std::string>, Node*> wanted;

  std::mt19937 random(1);
  for (int step = 0; step < 20'000; ++step) {
    Node& directory = random() % 2 == 0 ? table.root() : *other;
    const std::string name = "name" + std::to_string(random() % 200);
    Node& file = *files[random() % kFiles];
    const auto action = random() % 4;
    if (action == 0) {
      table.detach(directory, Name(name));
      wanted.erase({&directory, name});
    } else if (action == 1) {
      table.note_absent(directory, Name(name));
      wanted.try_emplace({&directory, name}, nullptr);
    } else {
      table.attach(directory, Name(name), file);
      if (file.attributes().links == 1) std::erase_if(wanted, [&](const auto& entry) { return entry.second == &file; });
      wanted[{&directory, name}] = &file;
    }
    if (step % 100 != 0) continue;
    std::map<std::pair<Node*, std::string>, Node*> listed;
    for (Node* parent : {&table.root(), other.get()}) {
      parent->directory->children.for_each([&](const std::string& each, Node* node) { listed[{parent, each}] = node; });
    }
    REQUIRE(listed == wanted);
    for (const auto& [place, node] : wanted) REQUIRE(place.first->directory->children.find(place.second) == node);
  }

  for (; !files.empty(); files.pop_back()) {
    for (const Pin& file : files) REQUIRE(table.find(file->id) == file.get());
    REQUIRE(table.find(2 + files.size()) == (files.size() == kFiles ? other.get() : nullptr));
  }
}

}  // namespace stage::layer
