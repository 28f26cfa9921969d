#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/remedy.h"

namespace stage {

enum class ExitCode {
  done = 0,
  error = 1,
  usage = 2,
  conflict = 3,
  guarded = 4,
  markers = 5,
  rule_hit = 6,
  timeout = 124,
  fatal = 125,
  not_executable = 126,
  not_found = 127,
};

// A failure that is reported to the user. The message says what happened and what state things are in, and the remedy
// says what to do next.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, Remedy remedy = {}, ExitCode code = ExitCode::error, int cause = 0)
      : std::runtime_error(message), remedy_(std::move(remedy)), code_(code), cause_(cause) {}

  const Remedy& remedy() const { return remedy_; }
  ExitCode code() const { return code_; }
  // The errno that caused the failure, or 0.
  int cause() const { return cause_; }

 private:
  Remedy remedy_;
  ExitCode code_;
  int cause_;
};

// An ordinary negative answer to a file system request, such as ENOENT for a missing name. It is passed to the kernel,
// and is not a failure of the server.
struct Errno : std::exception {
  explicit Errno(int errno_value) : value(errno_value) {}
  const char* what() const noexcept override;
  int value;
};

std::string errno_text(int value);

// Throws "cannot <action> <subject>: <reason>".
[[noreturn]] void throw_system_error(std::string_view action, std::string_view subject = {}, int value = errno);

// Passes on the result of a system call, or throws if it is negative.
template <typename T>
T check(T result, std::string_view action, std::string_view subject = {}) {
  if (result < 0) throw_system_error(action, subject);
  return result;
}

template <typename Call>
auto retry_interrupted(Call call) {
  for (;;) {
    auto result = call();
    if (result >= 0 || errno != EINTR) return result;
  }
}

}  // namespace stage
