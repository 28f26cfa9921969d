#pragma once

#include <string>

#include "base/fd.h"
#include "store/stage.h"

// How a process says "I am here" in a way that ends with it: a shared lock on one byte of a directory. That writes
// nothing, and asking about it disturbs nobody. Each lasts for as long as its descriptor is open.
namespace stage::store {

Fd announce_mount(const Stage& stage, const std::string& mount_id);
bool is_mount_live(const Stage& stage, const std::string& mount_id);

// A `stage watch` that waits for the stage's server, and will connect a moment after that has started. The stage need
// not exist. Empty where the workspace's file system has no locks.
Fd announce_waiting_watcher(const Stage& stage);
// The same for each stage of the workspace.
Fd announce_watcher_of_all(const Stage& any);
bool is_watcher_waiting(const Stage& stage);

// The server has put a request aside until somebody answers its `ask` rule. Empty if that cannot be said.
Fd announce_question(const Stage& stage);
bool is_question_open(const Stage& stage);

}  // namespace stage::store
