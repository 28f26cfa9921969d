#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>

#include "base/fd.h"

namespace stage::sandbox {

constexpr size_t kLargestCapture = 1 << 20;

struct Capture {
  std::string bytes;
  bool truncated = false;
};

struct Output {
  // These are nullopt for a stream that went straight to a terminal.
  std::optional<Capture> out, err;
  // True if stdout and stderr led to the same place. They then shared one pipe, to keep their order, and `out` holds
  // both.
  bool merged = false;
};

// The command's standard streams. The command gets no descriptor of a host file, since it could change the file through
// it. A terminal is passed on, and so is a pipe or character device as input. The rest is relayed by threads, which
// need SIGPIPE to be blocked.
class Streams {
 public:
  // Without `attached` the command reads nothing, and what it writes is only captured.
  explicit Streams(bool attached);
  ~Streams();

  // What the command is to have as descriptor 0, 1 or 2.
  int for_command(int descriptor) const { return ends_.at(descriptor); }
  // Call this once the command is gone. Without `patient`, output that no reader takes within a second is dropped.
  Output finish(bool patient);

 private:
  class Feed;
  class Tee;

  std::array<int, 3> ends_{0, 1, 2};
  Fd nothing_;
  std::unique_ptr<Feed> feed_;
  std::unique_ptr<Tee> out_, err_;
  bool merged_ = false;
};

}  // namespace stage::sandbox
