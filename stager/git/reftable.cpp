#include "stager/git/reftable.h"

#include <fmt/core.h>
#include <zlib.h>

#include <charconv>
#include <sstream>
#include <vector>

#include "base/codec.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/path.h"
#include "stager/git/binary.h"
#include "stager/git/conventions.h"

// A table is a header, blocks of refs, blocks of reflog entries, and a footer. Git's search indexes may lie between
// them; they are optional, so we neither read nor write any.
namespace stage::stager {
namespace {

constexpr std::string_view kMagic = "REFT";
constexpr size_t kBlockSize = 4096;
constexpr size_t kBlockHeader = 4;
constexpr size_t kFooterAfterHeader = 44;
constexpr size_t kIndexInLogKey = 9;  // a NUL, then the update index with its bits flipped, so that the newest is first

enum RecordType : uint8_t { kDeletion = 0, kValue = 1, kPeeledValue = 2, kSymbolicValue = 3 };

const Bytef* zlib_bytes(std::string_view bytes) {
  return reinterpret_cast<const Bytef*>(bytes.data());
}

uint64_t checksum(std::string_view bytes) {
  return crc32(0, zlib_bytes(bytes), static_cast<uInt>(bytes.size()));
}

class TableReader {
 public:
  TableReader(std::string_view bytes, Reftable& table) : bytes_(bytes), table_(table) {}

  void read() {
    read_header();
    const size_t logs = read_footer();
    for (size_t at = 0; type_at(at) == 'r';) at = read_ref_block(at);
    for (size_t at = logs; type_at(at) == 'g';) at = read_log_block(at);
  }

 private:
  void read_header() {
    BinaryReader header(bytes_);
    if (header.take(4) != kMagic) Decoder::malformed();
    const uint64_t version = header.number(1);
    if (version != 1 && version != 2) Decoder::malformed();
    block_size_ = header.number(3);
    first_index_ = header.number(8);
    table_.last_index = std::max(table_.last_index, header.number(8));
    table_.hash_size = version == 2 && header.take(4) == "s256" ? 32 : 20;
    header_size_ = bytes_.size() - header.rest().size();
  }

  // Checks the footer, and returns the offset at which the reflog blocks start.
  size_t read_footer() {
    const size_t size = header_size_ + kFooterAfterHeader;
    if (bytes_.size() < header_size_ + size) Decoder::malformed();
    const std::string_view footer = bytes_.substr(bytes_.size() - size);
    bytes_.remove_suffix(size);
    if (BinaryReader(footer.substr(size - 4)).number(4) != checksum(footer.substr(0, size - 4))) Decoder::malformed();
    return BinaryReader(footer.substr(header_size_ + 24)).number(8);
  }

  // Returns the offset of a block's own header. The first block is at offset 0 and counts the table's header as part of
  // itself.
  size_t start_of(size_t block) const { return block == 0 ? header_size_ : block; }
  char type_at(size_t block) const { return start_of(block) < bytes_.size() ? bytes_[start_of(block)] : '\0'; }

  // Returns the size of a block without its header.
  size_t body_size(size_t block) const {
    const size_t end = block + BinaryReader(bytes_.substr(start_of(block) + 1)).number(3);
    if (end < start_of(block) + kBlockHeader + 2) Decoder::malformed();
    return end - start_of(block) - kBlockHeader;
  }

  template <typename Visit>
  static void for_each_record(std::string_view body, Visit visit) {
    const size_t restarts = 2 + 3 * BinaryReader(body.substr(body.size() - 2)).number(2);
    if (restarts > body.size()) Decoder::malformed();
    BinaryReader records(body.substr(0, body.size() - restarts));
    for (std::string key; !records.rest().empty();) {
      const uint64_t shared = records.varint();
      const uint64_t size_and_type = records.varint();
      if (shared > key.size()) Decoder::malformed();
      key.resize(shared);
      key += records.take(size_and_type >> 3);
      visit(key, size_and_type & 7, records);
    }
  }

  size_t read_ref_block(size_t block) {
    const size_t size = body_size(block);
    const size_t body = start_of(block) + kBlockHeader;
    for_each_record(BinaryReader(bytes_.substr(body)).take(size), [&](const std::string& name, auto type, auto& in) {
      Reftable::Ref ref{first_index_ + in.varint()};
      if (type > kSymbolicValue) Decoder::malformed();
      if (type == kSymbolicValue) ref.value = std::string(kSymbolic).append(in.take(in.varint()));
      if (type == kValue || type == kPeeledValue) ref.value = in.id(table_.hash_size);
      if (type == kPeeledValue) ref.peeled = in.id(table_.hash_size);
      table_.refs.insert_or_assign(name, std::move(ref));
    });
    const size_t end = body + size;
    return end < bytes_.size() && bytes_[end] == '\0' ? std::max(end, block + block_size_) : end;
  }

  size_t read_log_block(size_t block) {
    std::string body(body_size(block), '\0');
    const std::string_view packed = bytes_.substr(start_of(block) + kBlockHeader);
    uLongf size = body.size();
    uLong used = packed.size();
    if (uncompress2(reinterpret_cast<Bytef*>(body.data()), &size, zlib_bytes(packed), &used) != Z_OK ||
        size != body.size()) {
      Decoder::malformed();
    }
    for_each_record(body, [&](const std::string& key, auto type, auto& in) {
      if (key.size() <= kIndexInLogKey || type > kValue) Decoder::malformed();
      const uint64_t index = ~BinaryReader(std::string_view(key).substr(key.size() - 8)).number(8);
      table_.logs[key.substr(0, key.size() - kIndexInLogKey)][index] =
          type == kValue ? std::optional(read_log_entry(in)) : std::nullopt;
    });
    return start_of(block) + kBlockHeader + used;
  }

  Reftable::LogEntry read_log_entry(BinaryReader& in) const {
    Reftable::LogEntry entry;
    for (std::string* id : {&entry.old_id, &entry.new_id}) {
      *id = in.id(table_.hash_size);
      if (!names_object(*id)) id->clear();
    }
    const std::string_view author = in.rest();
    in.take(in.varint());  // name
    in.take(in.varint());  // address
    entry.time = static_cast<int64_t>(in.varint());
    in.take(2);  // zone
    entry.author = author.substr(0, author.size() - in.rest().size());
    entry.message = in.take(in.varint());
    return entry;
  }

  std::string_view bytes_;
  Reftable& table_;
  size_t header_size_ = 0;
  size_t block_size_ = 0;
  uint64_t first_index_ = 0;
};

class TableWriter {
 public:
  explicit TableWriter(const Reftable& table) : table_(table) {}

  std::string write() {
    std::string header(kMagic);
    append_number(header, table_.hash_size == 20 ? 1 : 2, 1);
    append_number(header, kBlockSize, 3);
    append_number(header, table_.first_index, 8);
    append_number(header, table_.last_index, 8);
    if (table_.hash_size != 20) header += "s256";
    bytes_ = header;

    for (const auto& [name, ref] : table_.refs) add('r', ref_record(name, ref));
    end_block('r');
    const size_t logs = block_;
    for (const auto& [name, log] : table_.logs) {
      for (auto at = log.rbegin(); at != log.rend(); ++at) add('g', log_record(name, at->first, at->second));
    }
    end_block('g');

    std::string footer = header + std::string(24, '\0');
    append_number(footer, block_ > logs ? logs : 0, 8);
    append_number(footer, 0, 8);
    append_number(footer, checksum(footer), 4);
    return bytes_ + footer;
  }

 private:
  // Starts a record with its whole key. We use no prefix compression, so every record is a restart point.
  static std::string start_record(std::string_view key, RecordType type) {
    std::string record(1, '\0');
    append_varint(record, key.size() << 3 | type);
    return record.append(key);
  }

  std::string ref_record(const std::string& name, const Reftable::Ref& ref) const {
    const RecordType type = !ref.value                          ? kDeletion
                            : ref.value->starts_with(kSymbolic) ? kSymbolicValue
                            : ref.peeled.empty()                ? kValue
                                                                : kPeeledValue;
    std::string record = start_record(name, type);
    append_varint(record, ref.index - table_.first_index);
    if (type == kSymbolicValue) {
      append_varint(record, ref.value->size() - kSymbolic.size());
      record += ref.value->substr(kSymbolic.size());
    }
    if (type == kValue || type == kPeeledValue) append_id(record, *ref.value, table_.hash_size);
    if (type == kPeeledValue) append_id(record, ref.peeled, table_.hash_size);
    if (record.size() > kBlockSize - 64) throw Error("the name of a staged ref is too long for a reftable");
    return record;
  }

  std::string log_record(std::string key, uint64_t index, const std::optional<Reftable::LogEntry>& entry) const {
    key += '\0';
    append_number(key, ~index, 8);
    std::string record = start_record(key, entry ? kValue : kDeletion);
    if (!entry) return record;
    append_id(record, entry->old_id, table_.hash_size);
    append_id(record, entry->new_id, table_.hash_size);
    record += entry->author;
    append_varint(record, entry->message.size());
    return record + entry->message;
  }

  size_t next_offset() const { return bytes_.size() - block_ + kBlockHeader + records_.size(); }

  void add(char type, const std::string& record) {
    if (!offsets_.empty() && next_offset() + record.size() + 3 * (offsets_.size() + 1) + 2 > kBlockSize) {
      end_block(type);
      if (type == 'r') bytes_.resize(block_ = (block_ + kBlockSize - 1) / kBlockSize * kBlockSize);
    }
    offsets_.push_back(next_offset());
    records_ += record;
  }

  void end_block(char type) {
    if (offsets_.empty()) return;
    for (const size_t offset : offsets_) append_number(records_, offset, 3);
    append_number(records_, offsets_.size(), 2);
    const size_t length = next_offset();
    bytes_ += type;
    append_number(bytes_, length, 3);
    bytes_ += type == 'g' ? deflated(records_) : records_;
    block_ = bytes_.size();
    records_.clear();
    offsets_.clear();
  }

  static std::string deflated(std::string_view bytes) {
    uLongf size = compressBound(bytes.size());
    std::string packed(size, '\0');
    if (compress(reinterpret_cast<Bytef*>(packed.data()), &size, zlib_bytes(bytes), bytes.size()) != Z_OK) {
      throw Error("cannot compress a reflog");
    }
    packed.resize(size);
    return packed;
  }

  const Reftable& table_;
  std::string bytes_;
  // The block that is being filled: where it starts, its records, and where each of those starts in it.
  size_t block_ = 0;
  std::string records_;
  std::vector<size_t> offsets_;
};

}  // namespace

bool read_reftable(std::string_view bytes, Reftable& into) {
  try {
    TableReader(bytes, into).read();
    return true;
  } catch (const Error&) {
    return false;
  }
}

std::string write_reftable(const Reftable& table) {
  return TableWriter(table).write();
}

std::string reftable_name(const Reftable& table) {
  return fmt::format("0x{:012x}-0x{:012x}-{:08x}.ref", table.first_index, table.last_index, random64() & 0xffffffff);
}

uint64_t last_index_in_name(std::string_view name) {
  uint64_t index = 0;
  const size_t at = name.find("-0x");
  if (at != std::string_view::npos) std::from_chars(name.data() + at + 3, name.data() + name.size(), index, 16);
  return index;
}

std::optional<Reftable> read_stack(const std::function<std::optional<std::string>(std::string_view)>& read) {
  const auto list = read("tables.list");
  if (!list) return std::nullopt;
  Reftable stack;
  std::istringstream names(*list);
  for (std::string name; std::getline(names, name);) {
    const auto table = is_valid_name(name) ? read(name) : std::nullopt;
    if (!table || !read_reftable(*table, stack)) return std::nullopt;
  }
  return stack;
}

}  // namespace stage::stager
