#pragma once

#include "store/stage.h"

// A server remembers only in memory which moved files still need a standby copy (layer/standbys.h). If it is killed,
// an empty file in the stage's directory tells later writers to go through all records, until one of them has made a
// checkpoint and the copies for it.
namespace stage::store {

// Neither function throws: recovery from a kill has to work on a full disk, and a note that stays only costs time.
void note_killed_server(const Stage& stage);
void forget_killed_server(const Stage& stage);

bool was_server_killed(const Stage& stage);

}  // namespace stage::store
