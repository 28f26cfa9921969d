#pragma once

#include "state/fields.h"
#include "state/wanted_view.h"

// How records and bases are stored, in journals and in plans: any change here changes both formats.
namespace stage::layer {

// clang-format off
void fields(auto& io, Is<Origin> auto& v) { io(v.path, v.version); }
void fields(auto& io, Is<Record> auto& v) {
  io(v.id, v.attributes, v.own, v.growing, v.blob, v.origin, v.target, v.xattrs, v.former_paths);
}
void fields(auto& io, Is<Base> auto& v) { io(v.version, v.digest, v.text, v.has_unseen_edit, v.saw_older); }
void fields(auto& io, Is<Shown> auto& v) { io(v.record, v.base); }
// clang-format on

}  // namespace stage::layer
