#pragma once

#include <sys/types.h>

#include <mutex>
#include <string>
#include <string_view>

#include "base/fd.h"

namespace stage::layer {

// Reads blobs through one `git cat-file`, started at the first need. Only git knows all of its formats. Thread-safe.
class BlobReader {
 public:
  // `repository` is a bare one of ours, which names the hash; `objects` is the directory to read.
  BlobReader(std::string repository, std::string objects)
      : repository_(std::move(repository)), objects_(std::move(objects)) {}
  BlobReader(const BlobReader&) = delete;
  BlobReader& operator=(const BlobReader&) = delete;
  ~BlobReader() { stop(); }

  // Writes a blob of that size into the empty file. False if git does not have it so.
  bool copy(std::string_view id, uint64_t size, int file);

 private:
  void start();
  void stop();
  bool ask(std::string_view id, uint64_t size, int file);

  const std::string repository_;
  const std::string objects_;
  std::mutex mutex_;  // a leaf; guards the rest
  pid_t child_ = 0;
  Fd socket_;
};

}  // namespace stage::layer
