#include "store/sealed_file.h"

#include <fmt/core.h>

#include <cstdlib>

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"

namespace stage::store {
namespace {

std::string seal_of(const SealedFormat& format, std::string_view bytes) {
  return fmt::format("stage {} {} {:016x}\n", format.kind, format.version, hash64(bytes));
}

}  // namespace

std::optional<std::string> read_sealed_file(const std::string& path, const SealedFormat& format) {
  const auto whole = read_file_if_present(path);
  if (!whole) return std::nullopt;
  std::string bytes = whole->substr(whole->find('\n') + 1);
  if (whole->starts_with(seal_of(format, bytes))) return bytes;
  const std::string start = fmt::format("stage {} ", format.kind);
  const long version = whole->starts_with(start) ? std::strtol(whole->c_str() + start.size(), nullptr, 10) : 0;
  if (version > format.version) {
    throw Error(fmt::format("{} has format {}, which is newer than this release reads", printable(path), version),
                "upgrade stage", ExitCode::error, ENOTSUP);
  }
  throw Error(fmt::format("{} is damaged", printable(path)), "go on without it: rm " + shell_quoted(path),
              ExitCode::error, EIO);
}

void write_sealed_file(const std::string& path, const SealedFormat& format, std::string_view bytes) {
  replace_file(path, seal_of(format, bytes).append(bytes));
}

}  // namespace stage::store
