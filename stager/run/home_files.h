#pragma once

#include <optional>
#include <string>

#include "base/clock.h"
#include "base/fd.h"

namespace stage::run {

// Small files in a stage's view of $HOME, by their paths in the real one. The user's own symlinks are followed. Those
// that a command has made never are, for they could lead out of the view.
class HomeFiles {
 public:
  HomeFiles(std::string home, std::string view) : home_(std::move(home)), view_(std::move(view)) {}

  struct File {
    std::string text;
    Time changed;
  };

  bool covers(const std::string& path) const;
  // Nothing unless it is a regular file that may be read. Throws Error if it is too large.
  std::optional<File> read(const std::string& path) const;
  void write(const std::string& path, const std::string& text) const;
  void remove(const std::string& path) const;

 private:
  struct Spot {
    Fd directory;  // empty if it cannot be had, with the reason in errno
    std::string name;
  };
  Spot find(const std::string& path, bool makes_directories) const;
  Spot walk(const std::string& resolved, bool makes_directories) const;

  std::string home_;
  std::string view_;
};

}  // namespace stage::run
