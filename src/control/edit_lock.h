#pragma once

#include "base/fd.h"
#include "store/stage.h"

// The edit lock (the file `turn`) decides who may take or give up the lock on a stage's journals. An Editor holds it
// for its whole life, and a server while it starts and while it ends. So if the holder of the edit lock finds the
// journals locked, a server is running.
namespace stage::control {

Fd take_edit_lock(const store::Stage& stage);
// Returns true once nobody holds the edit lock. It does not take the lock, so another process may get it first.
bool wait_for_free_edit_lock(const store::Stage& stage, int patience_ms);

// Takes the journals' lock, after cleaning up what a killed server left. Returns an empty Fd if a server is running.
// The caller holds the edit lock.
Fd take_over_journals(const store::Stage& stage);

// Clears away what a killed server left, if one did. It waits for nobody.
void recover_from_dead_server(const store::Stage& stage);

}  // namespace stage::control
