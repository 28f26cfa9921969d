#pragma once

#include <sys/types.h>

#include <mutex>
#include <string>
#include <string_view>

#include "base/fd.h"

namespace stage::layer {

// Reads git blobs through one `git cat-file --batch`, which is started when it is first needed. Only git itself can
// read all of its storage formats. Thread-safe.
class BlobReader {
 public:
  // `repository` is an empty bare repository of ours, which only tells git the hash algorithm. `objects` is the object
  // directory to read.
  BlobReader(std::string repository, std::string objects)
      : repository_(std::move(repository)), objects_(std::move(objects)) {}
  BlobReader(const BlobReader&) = delete;
  BlobReader& operator=(const BlobReader&) = delete;
  ~BlobReader() { stop(); }

  // Writes a blob into the empty `file`. False if git has no blob with that id and size.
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
