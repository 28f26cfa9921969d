#include "store/killed_server.h"

#include <fcntl.h>
#include <unistd.h>

#include <string_view>

#include "base/fd.h"
#include "base/files.h"

namespace stage::store {
namespace {

constexpr std::string_view kKilledNote = "killed";

}  // namespace

void note_killed_server(const Stage& stage) {
  try_open_at(AT_FDCWD, stage.file(kKilledNote), O_WRONLY | O_CREAT);
}

void forget_killed_server(const Stage& stage) {
  unlink(stage.file(kKilledNote).c_str());
}

bool was_server_killed(const Stage& stage) {
  return exists(stage.file(kKilledNote));
}

}  // namespace stage::store
