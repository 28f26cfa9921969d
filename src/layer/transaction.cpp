#include "layer/transaction.h"

#include <algorithm>
#include <type_traits>

#include "base/codec.h"
#include "base/path.h"

namespace stage::layer {
namespace {

// One list of fields serves both directions: `Io` is a Writer, with const values, or a Reader.
template <typename Value, typename Wanted>
concept Is = std::is_same_v<std::remove_const_t<Value>, Wanted>;

// clang-format off
void fields(auto& io, Is<Digest> auto& v) { io(v.low, v.high); }
void fields(auto& io, Is<Identity> auto& v) { io(v.inode, v.birth, v.device); }
void fields(auto& io, Is<Attributes> auto& v) {
  io(v.size, v.blocks, v.atime, v.mtime, v.ctime, v.mode, v.uid, v.gid, v.links, v.rdev);
}
void fields(auto& io, Is<Version> auto& v) { io(v.identity, v.attributes); }
void fields(auto& io, Is<Blob> auto& v) { io(v.area, v.file, v.offset, v.size, v.epoch); }
void fields(auto& io, Is<Origin> auto& v) { io(v.path, v.version); }
void fields(auto& io, Is<Xattrs::value_type> auto& v) { io(v.first, v.second); }
void fields(auto& io, Is<Record> auto& v) {
  io(v.id, v.attributes, v.own, v.growing, v.blob, v.origin, v.target, v.xattrs, v.former_paths);
}
void fields(auto& io, Is<Base> auto& v) { io(v.version, v.digest, v.text, v.overtaken, v.saw_older); }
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
// clang-format on

class Writer {
 public:
  explicit Writer(std::string& out) : encoder_(out) {}

  void operator()(const auto&... values) { (write(values), ...); }

 private:
  void write(const std::string& text) { encoder_.text(text); }
  void write(const Time& time) { (*this)(int64_t{time.seconds}, time.nanoseconds); }
  template <typename T>
  void write(const std::optional<T>& value) {
    write(value.has_value());
    if (value) write(*value);
  }
  template <typename T>
  void write(const std::vector<T>& values) {
    write(values.size());
    for (const T& value : values) write(value);
  }
  template <typename T>
  void write(const T& value) {
    if constexpr (std::is_class_v<T>) {
      fields(*this, value);
    } else {
      encoder_.number(static_cast<uint64_t>(value));
    }
  }

  Encoder encoder_;
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : decoder_(bytes) {}

  bool at_end() const { return decoder_.at_end(); }
  void operator()(auto&... values) { (read(values), ...); }

 private:
  void read(std::string& text) { text = decoder_.text(); }
  void read(Time& time) {
    time.seconds = static_cast<int64_t>(decoder_.number());
    time.nanoseconds = static_cast<uint32_t>(decoder_.number());
  }
  template <typename T>
  void read(std::optional<T>& value) {
    if (decoder_.number() != 0) read(value.emplace());
  }
  template <typename T>
  void read(std::vector<T>& values) {
    for (uint64_t count = decoder_.number(); count > 0; --count) read(values.emplace_back());
  }
  template <typename T>
  void read(T& value) {
    if constexpr (std::is_class_v<T>) {
      fields(*this, value);
    } else {
      value = static_cast<T>(decoder_.number());
    }
  }

  Decoder decoder_;
};

bool is_valid_path(std::string_view path) {
  for (size_t slash = path.find('/'); slash != std::string_view::npos; slash = path.find('/')) {
    if (!is_valid_name(path.substr(0, slash))) return false;
    path.remove_prefix(slash + 1);
  }
  return is_valid_name(path);
}

bool is_valid(const Step& step) {
  if (const auto* link = std::get_if<Link>(&step)) return is_valid_name(link->name) && link->node != kRootId;
  if (const auto* claim = std::get_if<Claim>(&step)) return claim->path.empty() || is_valid_path(claim->path);
  const auto* put = std::get_if<Put>(&step);
  if (put == nullptr || !put->record.origin) return true;
  return put->record.origin->path.empty() || is_valid_path(put->record.origin->path);
}

template <size_t Index = 0>
void read_step(Reader& reader, size_t kind, Transaction& out) {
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
  Writer writer(out);
  std::visit([&](const auto& value) { writer(step.index(), value); }, step);
}

std::string encode(const Transaction& transaction) {
  std::string bytes;
  for (const Step& step : transaction) encode(step, bytes);
  return bytes;
}

void decode(std::string_view bytes, Transaction& out) {
  for (Reader reader(bytes); !reader.at_end();) {
    size_t kind = 0;
    reader(kind);
    read_step(reader, kind, out);
    if (!is_valid(out.back())) Decoder::malformed();
  }
}

}  // namespace stage::layer
