#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace stage::pack {

using Sink = std::function<void(std::string_view bytes)>;

// Writes a gzipped tar archive that ends with the checksums of its members. It compresses less where it would
// otherwise come near a reader's limit on the ratio.
class ArchiveWriter {
 public:
  explicit ArchiveWriter(Sink sink);
  ~ArchiveWriter();

  // Adds a member, and returns its SHA-256. `fill` must write exactly `size` bytes, or Error is thrown.
  std::string add(const std::string& name, uint64_t size, const std::function<void(const Sink&)>& fill);
  void add(const std::string& name, std::string_view bytes);
  void finish();

  uint64_t members() const;
  uint64_t plain_bytes() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace stage::pack
