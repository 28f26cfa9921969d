#include "state/transaction.h"

#include <algorithm>
#include <cstring>

#include "base/path.h"
#include "state/record_fields.h"

namespace stage::layer {

// clang-format off
void fields(auto& io, Is<Mark> auto& v) { io(v.id, v.kind, v.time, v.label); }
void fields(auto& io, Is<Put> auto& v) { io(v.record); }
void fields(auto& io, Is<Drop> auto& v) { io(v.id); }
void fields(auto& io, Is<Link> auto& v) { io(v.directory, v.name, v.node); }
void fields(auto& io, Is<Unlink> auto& v) { io(v.directory, v.name); }
void fields(auto& io, Is<Claim> auto& v) { io(v.path, v.base); }
void fields(auto& io, Is<Release> auto& v) { io(v.path); }
void fields(auto& io, Is<AddMark> auto& v) { io(v.mark); }
void fields(auto& io, Is<RemoveMark> auto& v) { io(v.id); }
void fields(auto& io, Is<Advance> auto& v) { io(v.epoch, v.next_id); }
void fields(auto& io, Is<SetBase> auto& v) { io(v.id); }
// clang-format on

namespace {

// True if each name in the path is valid. Searching the whole path at once is many times as fast as splitting it.
bool is_valid_path(std::string_view path) {
  constexpr size_t kNone = std::string_view::npos;
  if (path.empty() || path.front() == '/' || path.back() == '/' || path.find('\0') != kNone) return false;
  if (memmem(path.data(), path.size(), "//", 2) != nullptr) return false;
  for (size_t dot = path.find('.'); dot != kNone; dot = path.find('.', dot + 1)) {
    const bool starts_name = dot == 0 || path[dot - 1] == '/';
    if (starts_name && !is_valid_name(path.substr(dot, path.find('/', dot) - dot))) return false;
  }
  return true;
}

bool is_valid(const Step& step) {
  if (const auto* link = std::get_if<Link>(&step)) return is_valid_name(link->name) && link->node != kRootId;
  if (const auto* claim = std::get_if<Claim>(&step)) return claim->path.empty() || is_valid_path(claim->path);
  const auto* put = std::get_if<Put>(&step);
  if (put == nullptr || !put->record.origin) return true;
  return put->record.origin->path.empty() || is_valid_path(put->record.origin->path);
}

template <size_t Index = 0>
void read_step(FieldReader& reader, size_t kind, Transaction& out) {
  if constexpr (Index == std::variant_size_v<Step>) {
    Decoder::malformed();
  } else if (kind == Index) {
    reader(std::get<Index>(out.emplace_back(std::in_place_index<Index>)));
  } else {
    read_step<Index + 1>(reader, kind, out);
  }
}

}  // namespace

void encode(const Step& step, std::string& out) {
  FieldWriter writer(out);
  std::visit([&](const auto& value) { writer(step.index(), value); }, step);
}

std::string encode(const Transaction& transaction) {
  std::string bytes;
  for (const Step& step : transaction) encode(step, bytes);
  return bytes;
}

void decode(std::string_view bytes, Transaction& out) {
  for (FieldReader reader(bytes); !reader.at_end();) {
    size_t kind = 0;
    reader(kind);
    read_step(reader, kind, out);
    if (!is_valid(out.back())) Decoder::malformed();
  }
}

}  // namespace stage::layer
