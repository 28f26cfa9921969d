#include "stager/pack/format/archive_writer.h"

#include <fmt/core.h>
#include <zlib.h>

#include <exception>
#include <utility>

#include "base/clock.h"
#include "base/sha.h"
#include "stager/pack/format/archive_reader.h"
#include "stager/pack/format/libarchive.h"

namespace stage::pack {
namespace {

constexpr size_t kWriteChunk = 1 << 16;
constexpr int kLevel = 3;

class Deflater {
 public:
  explicit Deflater(Sink sink) : sink_(std::move(sink)) {
    constexpr int kGzip = MAX_WBITS + 16;
    constexpr int kUsualMemory = 8;
    require(deflateInit2(&stream_, kLevel, Z_DEFLATED, kGzip, kUsualMemory, Z_DEFAULT_STRATEGY));
  }
  Deflater(const Deflater&) = delete;
  Deflater& operator=(const Deflater&) = delete;
  ~Deflater() { deflateEnd(&stream_); }

  void add(std::string_view bytes) {
    // If the ratio nears a reader's limit, switch to Huffman coding alone, which never exceeds 8 to 1.
    const bool is_dense = plain() > kBytesAtAnyRatio / 2 && plain() > written() * (Limits().ratio / 2);
    if (is_dense != is_held_back_) {
      run({}, Z_BLOCK);
      emit([&] { return deflateParams(&stream_, kLevel, is_dense ? Z_HUFFMAN_ONLY : Z_DEFAULT_STRATEGY); });
      is_held_back_ = is_dense;
    }
    run(bytes, Z_NO_FLUSH);
  }
  void finish() { run({}, Z_FINISH); }

  uint64_t plain() const { return stream_.total_in; }
  uint64_t written() const { return stream_.total_out; }

 private:
  static void require(int result) {
    if (result < 0 && result != Z_BUF_ERROR) throw Error(fmt::format("cannot compress the pack: {}", zError(result)));
  }

  void emit(const std::function<int()>& step) {
    stream_.next_out = reinterpret_cast<Bytef*>(output_.data());
    stream_.avail_out = output_.size();
    require(step());
    if (stream_.avail_out < output_.size()) sink_({output_.data(), output_.size() - stream_.avail_out});
  }

  void run(std::string_view bytes, int flush) {
    stream_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream_.avail_in = bytes.size();
    do {
      emit([&] { return deflate(&stream_, flush); });
    } while (stream_.avail_out == 0);
  }

  Sink sink_;
  z_stream stream_{};
  std::string output_ = std::string(kWriteChunk, '\0');
  bool is_held_back_ = false;
};

}  // namespace

struct ArchiveWriter::Parts {
  explicit Parts(Sink sink) : deflater(std::move(sink)) {
    if (!tar) throw Error("there is not enough memory to write a pack");
    require(libarchive().write_set_format_pax_restricted(tar.get()));
    require(libarchive().write_open(tar.get(), this, nullptr, &take, nullptr));
  }
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  // Freeing the archive would write its end marker. Block that, so that an unfinished pack does not look complete.
  ~Parts() { is_abandoned = true; }

  // libarchive's write callback. No exception may pass through C code, so it is saved for require() to throw.
  static la_ssize_t take(archive* /*tar*/, void* self, const void* bytes, size_t size) noexcept {
    auto& parts = *static_cast<Parts*>(self);
    if (parts.is_abandoned) return ARCHIVE_FATAL;
    try {
      parts.deflater.add({static_cast<const char*>(bytes), size});
      return static_cast<la_ssize_t>(size);
    } catch (...) {
      parts.failure = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  void require(int64_t result) const {
    if (failure) std::rethrow_exception(failure);
    if (result >= 0) return;
    const char* reason = libarchive().error_string(tar.get());
    throw Error(fmt::format("cannot write the pack: {}", reason != nullptr ? reason : "libarchive gave no reason"));
  }

  void begin(const std::string& name, uint64_t size) {
    const Libarchive& library = libarchive();
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(library.entry_new(), library.entry_free);
    if (!entry) throw Error("there is not enough memory to write a pack");
    library.entry_set_pathname(entry.get(), name.c_str());
    library.entry_set_filetype(entry.get(), AE_IFREG);
    library.entry_set_perm(entry.get(), 0644);
    library.entry_set_size(entry.get(), static_cast<la_int64_t>(size));
    library.entry_set_mtime(entry.get(), started.seconds(), 0);
    require(library.write_header(tar.get(), entry.get()));
    ++members;
  }

  Deflater deflater;
  std::exception_ptr failure;
  bool is_abandoned = false;
  const Time started = Time::now();
  uint64_t members = 0;
  std::string sums;
  std::unique_ptr<archive, int (*)(archive*)> tar{libarchive().write_new(), libarchive().write_free};
};

ArchiveWriter::ArchiveWriter(Sink sink) : parts_(std::make_unique<Parts>(std::move(sink))) {}

ArchiveWriter::~ArchiveWriter() = default;

std::string ArchiveWriter::add(const std::string& name, uint64_t size, const std::function<void(const Sink&)>& fill) {
  parts_->begin(name, size);
  Sha checksum;
  uint64_t given = 0;
  fill([&](std::string_view bytes) {
    given += bytes.size();
    checksum.add(bytes);
    if (!bytes.empty()) parts_->require(libarchive().write_data(parts_->tar.get(), bytes.data(), bytes.size()));
  });
  if (given != size) throw Error("a file changed while it was being packed", "try again");
  std::string sum = checksum.finish_hex();
  parts_->sums += fmt::format("{}  {}\n", sum, name);
  return sum;
}

void ArchiveWriter::add(const std::string& name, std::string_view bytes) {
  add(name, bytes.size(), [&](const Sink& sink) { sink(bytes); });
}

void ArchiveWriter::finish() {
  const std::string sums = std::move(parts_->sums);
  parts_->sums.clear();
  add(std::string(kChecksumsMember), sums);
  parts_->require(libarchive().write_close(parts_->tar.get()));
  parts_->deflater.finish();
}

uint64_t ArchiveWriter::members() const {
  return parts_->members;
}

uint64_t ArchiveWriter::plain_bytes() const {
  return parts_->deflater.plain();
}

}  // namespace stage::pack
