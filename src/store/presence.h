#pragma once

#include <string>

#include "base/fd.h"
#include "store/stage.h"

// Lets a process announce itself in a way that ends when it dies: by a shared lock on one byte of a directory. That
// writes nothing, and testing for it blocks nobody. Each announcement lasts while its descriptor is open.
namespace stage::store {

Fd announce_mount(const Stage& stage, const std::string& mount_id);
bool is_mount_live(const Stage& stage, const std::string& mount_id);

// Announces a `stage watch` that waits for the stage's server, and will connect a moment after that has started. The
// stage need not exist. Returns an empty Fd where the workspace's file system has no locks.
Fd announce_waiting_watcher(const Stage& stage);
// Announces a watcher that waits for every stage of the workspace.
Fd announce_watcher_of_all(const Stage& any);
bool is_watcher_waiting(const Stage& stage);

// Announces that a request is waiting for an answer to an `ask` rule. Returns an empty Fd if the lock cannot be taken.
Fd announce_question(const Stage& stage);
bool is_question_open(const Stage& stage);

}  // namespace stage::store
