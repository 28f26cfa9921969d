#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "../observe/scratch_stage.h"
#include "layer/file_contents.h"

namespace stage::layer {

// Records what the kernel would be told to forget.
struct RecordingListener : CacheListener {
  void name_changed(const Node& /*directory*/, Name name) override { names.emplace_back(name); }
  void node_changed(const Node& node, bool content) override {
    if (content) contents.push_back(&node);
  }

  std::vector<std::string> names;
  std::vector<const Node*> contents;
};

// A stage over a workspace directory that exists.
struct ScratchWorkspace : observe::ScratchStage {
  ScratchWorkspace() { make_directories(stage.workspace()); }

  std::string at(std::string_view path) const { return join(stage.workspace(), path); }
  // Writes in place, as the user would.
  void write(std::string_view path, std::string_view bytes) const {
    write_all(open_at(AT_FDCWD, at(path), O_WRONLY | O_CREAT | O_TRUNC).get(), bytes);
  }
};

// The objects of a Layer, without a Layer. No background work is done and the watches' reports are ignored, so
// nothing happens that a test does not ask for.
struct LayerParts {
  static constexpr store::Volume kVolume = store::Volume::workspace;

  explicit LayerParts(const store::Stage& stage, size_t descriptor_budget = 100)
      : workspace(stage, kVolume),
        data(stage),
        area(data),
        tree(stage, kVolume, workspace, data, area, nullptr, mutex, nodes, ticker, ticker),
        files(workspace, data, area, tree.space(), nodes, listener, descriptor_budget),
        rechecks(tree.state(), nodes, ticker),
        freshness(workspace, data, nodes, tree, files, rechecks, notices, listener, ticker, [](auto /*events*/) {}),
        staging(workspace, nodes, tree, rechecks, freshness),
        bases(stage.journal(kVolume), workspace, mutex, tree, freshness, ticker, ticker),
        contents(kVolume, workspace, data, area, tree, files, freshness, staging, bases, listener) {
    const LayerLock lock(mutex);
    tree.recover(lock, stage);
    nodes.root().version = workspace.stat("").value();
    freshness.update_source(lock, nodes.root());
  }

  // The node of a file at the top of the workspace, as its first lookup leaves it.
  Node& look_up(LayerLock& lock, std::string_view name) {
    freshness.watch(lock, nodes.root());
    const Version version = workspace.stat(name).value();
    Node& node = nodes.add(tree.state().match(version).id, version);
    ++node.references;
    nodes.attach(nodes.root(), Name(name), node);
    freshness.learn_from_lookup(lock, node, version, true);
    return node;
  }

  void write(LayerLock& lock, Node& node, std::string_view bytes, uint64_t offset) {
    const OpenFiles::Changing changing(lock, node);
    contents.write(lock, node, bytes, {.offset = offset});
  }

  std::string read(LayerLock& lock, Node& node) { return contents.open(lock, node, true).content.read_all(); }

  RecordingListener listener;
  Workspace workspace;
  DataStore data;
  Area area;
  Ticker ticker{std::chrono::hours(1), [] { return false; }};
  LayerMutex mutex;
  NodeTable nodes{[](Node&) {}};
  StagedTree tree;
  OpenFiles files;
  RecheckQueue rechecks;
  NoticeQueue notices;
  Freshness freshness;
  Staging staging;
  Bases bases;
  FileContents contents;
};

}  // namespace stage::layer
