#include "stager/pin/object_hash.h"

#include <fmt/core.h>

#include "base/sha.h"
#include "stager/diff/sha256.h"

namespace stage::stager {
namespace {

Sha repository_hash(bool uses_sha256) {
  return Sha(uses_sha256 ? Sha::Kind::sha256 : Sha::Kind::sha1);
}

}  // namespace

std::string index_checksum(std::string_view bytes, bool uses_sha256) {
  return repository_hash(uses_sha256).add(bytes).finish();
}

std::string blob_id(const layer::Content& content, bool uses_sha256) {
  Sha hash = repository_hash(uses_sha256);
  hash.add(fmt::format("blob {}{}", content.size, '\0'));
  add_content(hash, content);
  return hash.finish_hex();
}

}  // namespace stage::stager
