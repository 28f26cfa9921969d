#include "control/editor.h"

#include "base/log.h"
#include "control/edit_lock.h"
#include "control/layers.h"
#include "control/protocol.h"
#include "journal/outlining.h"
#include "layer/snapshot.h"

namespace stage::control {
namespace {

// With nothing mounted, no kernel caches anything.
struct NobodyListens : layer::CacheListener {
  void name_changed(const layer::Node& /*directory*/, Name /*name*/) override {}
  void node_changed(const layer::Node& /*node*/, bool /*content*/) override {}
};

}  // namespace

struct Editor::Parts {
  store::Stage stage;
  Fd edit_lock;
  // With no server, the Editor opens the layers itself and uses these three.
  Fd journals_lock;
  NobodyListens nobody;
  std::optional<Layers> layers;
  // With a server, the Editor sends its requests here.
  std::optional<Client> server;
};

Editor::Editor(const store::Stage& stage) : parts_(new Parts{stage, take_edit_lock(stage)}) {
  // The loop repeats if a server holds the journals but is killed before we can connect to it.
  while (!(parts_->journals_lock = take_over_journals(stage))) {
    if ((parts_->server = Client::connect(stage))) return;
  }
  parts_->layers.emplace(stage, nullptr, [this](store::Volume) -> layer::CacheListener& { return parts_->nobody; });
}

Editor::~Editor() {
  try {
    if (parts_->layers) parts_->layers->close();
  } catch (const std::exception& error) {
    log::error(error.what());
  }
}

bool Editor::is_mounted() const {
  return parts_->server.has_value();
}

layer::Mark Editor::mark(layer::MarkKind kind, const std::string& label) {
  if (parts_->layers) return parts_->layers->mark(kind, label);
  return decode_mark(parts_->server->call(encode_request(request::Mark{kind, label})));
}

void Editor::edit(store::Volume volume, const Plan& plan) {
  if (parts_->layers) {
    layer::Layer& layer = parts_->layers->get(volume);
    layer::Layer::Pause pause(layer);
    Edit edit = plan(pause.state());
    pause.commit(std::move(edit.steps), edit.moved_paths);
    return layer.sync_all();
  }

  // Most of the journal is read before the view has to wait.
  layer::JournalReader reader(parts_->stage.journal(volume));
  layer::State state;
  layer::start_from_outline(parts_->stage, volume, state, reader);
  reader.catch_up(state);
  Client& server = *parts_->server;
  server.call(encode_request(request::Pause{volume}));
  request::Commit commit;
  try {
    reader.catch_up(state);
    reader.require_sound();
    // A killed server may have left files that were still being written. The present server has measured their sizes
    // without recording them in the journal, so we measure them too.
    state.apply(layer::measure_growing_files(state, layer::DataStore(parts_->stage)));
    Edit edit = plan(state);
    commit = {std::move(edit.steps), std::move(edit.moved_paths)};
  } catch (...) {
    server.call(encode_request(request::Commit{}));
    throw;
  }
  server.call(encode_request(std::move(commit)));
}

void Editor::sync() {
  if (parts_->layers) return parts_->layers->sync();
  parts_->server->call(encode_request(request::Sync{}));
}

void Editor::compact() {
  if (parts_->layers) return parts_->layers->compact();
  parts_->server->call(encode_request(request::Compact{}));
}

}  // namespace stage::control
