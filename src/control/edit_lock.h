#pragma once

#include "base/fd.h"
#include "store/stage.h"

// Who may write a stage's journals changes hands only during a edit_lock. An Editor holds the edit_lock while it lives,
// a server while it starts and while it ends. So to whoever has the edit_lock, the journals' lock is taken exactly if a
// server lives.
namespace stage::control {

Fd take_edit_lock(const store::Stage& stage);
// True once nobody has the edit_lock, which another may yet take first.
bool wait_for_free_edit_lock(const store::Stage& stage, int patience_ms);

// With the edit_lock: the journals' lock, after clearing away what a killed server left. Empty if a server lives.
Fd take_over_journals(const store::Stage& stage);

// Clears away what a killed server left, if one did. It waits for nobody.
void recover_from_dead_server(const store::Stage& stage);

}  // namespace stage::control
