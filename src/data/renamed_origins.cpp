#include "data/renamed_origins.h"

#include "base/files.h"
#include "base/path.h"
#include "base/sealed.h"
#include "state/fields.h"

namespace stage::layer {

RenamedOrigins::RenamedOrigins(const std::string& kept_directory) : file_(join(kept_directory, kName)) {
  const auto bytes = read_file_if_present(file_);
  const auto payload = bytes ? unseal(*bytes) : std::nullopt;
  is_damaged_ = bytes && !payload;
  for (FieldReader in(payload.value_or("")); !in.at_end();) {
    Identity identity;
    std::string path;
    in(identity, path);
    add(identity, std::move(path));
  }
}

const std::set<std::string>* RenamedOrigins::paths_of(const Identity& identity) const {
  const auto found = rows_.find(identity);
  return found != rows_.end() ? &found->second : nullptr;
}

void RenamedOrigins::save() const {
  if (rows_.empty()) return remove_tree(file_);
  std::string bytes;
  for (const auto& [identity, paths] : rows_) {
    for (const std::string& path : paths) FieldWriter{bytes}(identity, path);
  }
  replace_file(file_, seal(bytes));
}

}  // namespace stage::layer
