#include "home/rescue.h"

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "home/carrier.h"
#include "layer/layer.h"

namespace stage::home {
namespace {

class NoKernel : public layer::CacheListener {
  void name_changed(const layer::Node& /*directory*/, Name /*name*/) override {}
  void node_changed(const layer::Node& /*node*/, bool /*content*/) override {}
};

void warn_of_notes(const store::Stage& stage) {
  for (const std::string& note : take_notes(stage)) log::warn("warning: " + note);
}

}  // namespace

void rescue(const store::Stage& stage) {
  warn_of_notes(stage);
  const Sharing sharing = shared_so_far(stage);
  const auto root = stage.root(store::Volume::home);
  if (!sharing.has_paths() || !root || !exists(*root)) return;
  NoKernel nobody;
  layer::Layer layer(stage, store::Volume::home, nullptr, nobody);
  Carrier carrier(stage, layer);
  carrier.carry_all(sharing);
  // Drop the notes which say that a file "stays in the stage": it is about to be set aside instead.
  for (const std::string& note : take_notes(stage)) {
    if (note.find(" stays in the stage") == std::string::npos) leave_note(stage, note);
  }
  carrier.set_aside_all(sharing);
  layer.close();
  warn_of_notes(stage);
}

}  // namespace stage::home
