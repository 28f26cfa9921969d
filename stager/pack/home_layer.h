#pragma once

#include <functional>
#include <string>

#include "stager/pack/format/reader.h"
#include "stager/pack/secrets.h"
#include "stager/pack/view_import.h"

// Packs and unpacks a stage's layer over $HOME, which travels only if both sides ask for it. Logins and conversations
// never do, since they would be carried on from the layer to the receiver's real home.
namespace stage::pack {

// `store` writes a file's bytes to the pack, and returns their SHA-256.
Entries export_home(const store::Stage& stage, const Secrets& secrets,
                    const std::function<std::string(const layer::Content&)>& store, Notes& notes);

// Gives the stage a layer over the caller's $HOME, and returns its state.
layer::State import_home(const store::Stage& stage, Entries entries, StoredFiles& files, Notes& notes);

}  // namespace stage::pack
