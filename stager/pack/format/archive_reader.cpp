#include "stager/pack/format/archive_reader.h"

#include <fmt/core.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <exception>
#include <map>
#include <utility>

#include "base/path.h"
#include "base/sha.h"
#include "base/text.h"
#include "stager/pack/format/libarchive.h"
#include "stager/pack/format/lines.h"

namespace stage::pack {
namespace {

constexpr size_t kChunk = 1 << 16;
constexpr size_t kLongestName = 200;
constexpr std::string_view kGzipMagic = "\x1f\x8b";
constexpr const char* kTrustRemedy = "if you trust it, unpack it with a larger ";

// Removes the gzip layer. libarchive could do that too, but it checks neither gzip's checksum nor how far the data
// expands.
class Inflater {
 public:
  Inflater(int fd, const Limits& limits) : fd_(fd), limits_(limits) {
    constexpr int kGzipOnly = MAX_WBITS + 16;
    if (inflateInit2(&stream_, kGzipOnly) != Z_OK) throw Error("there is not enough memory to read a pack");
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  // Returns the next bytes of the tar archive, or none at the end.
  std::string_view next() {
    std::string_view bytes;
    while (bytes.empty() && (!pending_.empty() || fill()))
      bytes = is_gzip_ ? inflate_some() : std::exchange(pending_, {});
    if (bytes.empty() && is_gzip_ && !is_at_end_) refuse("is cut short", "copy it again");
    given_ += bytes.size();
    require_size(std::max(given_, taken_), limits_);
    if (given_ > kBytesAtAnyRatio && given_ / (taken_ - pending_.size()) >= limits_.ratio) {
      refuse(fmt::format("is compressed by more than the limit of {} to 1", limits_.ratio),
             std::string(kTrustRemedy) + "--max-ratio");
    }
    return bytes;
  }

 private:
  bool fill() {
    size_t size = 0;
    for (ssize_t count = 1; count > 0 && size < kGzipMagic.size(); size += count) {
      count = check(retry_interrupted([&] { return ::read(fd_, &input_[size], input_.size() - size); }), "read", "it");
    }
    pending_ = {input_.data(), size};
    if (taken_ == 0) is_gzip_ = pending_.starts_with(kGzipMagic);
    taken_ += size;
    return size > 0;
  }

  std::string_view inflate_some() {
    if (is_at_end_) refuse("has bytes after its end");
    stream_.next_in = reinterpret_cast<Bytef*>(&input_[pending_.data() - input_.data()]);
    stream_.avail_in = pending_.size();
    stream_.next_out = reinterpret_cast<Bytef*>(output_.data());
    stream_.avail_out = output_.size();
    const int result = inflate(&stream_, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END) {
      refuse(fmt::format("is damaged: gzip finds {}", stream_.msg != nullptr ? stream_.msg : "a fault"),
             "copy it again");
    }
    is_at_end_ = result == Z_STREAM_END;
    pending_.remove_prefix(pending_.size() - stream_.avail_in);
    return {output_.data(), output_.size() - stream_.avail_out};
  }

  int fd_;
  Limits limits_;
  z_stream stream_{};
  std::string input_ = std::string(kChunk, '\0');
  std::string output_ = std::string(kChunk, '\0');
  std::string_view pending_;  // the unread part of input_
  bool is_gzip_ = false;
  bool is_at_end_ = false;
  uint64_t taken_ = 0;
  uint64_t given_ = 0;
};

// Checks a member's name. It removes a leading "./" and a trailing "/", so that an archive made by `tar -C DIRECTORY .`
// is read too.
std::string checked_name(std::string_view name) {
  const std::string shown = printable(name.substr(0, kLongestName));
  if (name.starts_with("./")) name.remove_prefix(2);
  if (name.ends_with('/') && name != "/") name.remove_suffix(1);
  if (name.size() > kLongestName) refuse(fmt::format("has a member with too long a name: {}...", shown));
  if (!name.empty() && name != "." && !is_inner_path(name))
    refuse(fmt::format("has a member whose path climbs out: {}", shown), "do not use it");
  return std::string(name);
}

}  // namespace

void refuse(const std::string& reason, const std::string& remedy) {
  throw Error(reason, remedy, ExitCode::error, EBADMSG);
}

void require_size(uint64_t bytes, const Limits& limits) {
  if (bytes <= limits.bytes) return;
  refuse(fmt::format("holds more than the limit of {}", size_text(limits.bytes)),
         std::string(kTrustRemedy) + "--max-size");
}

void require_count(uint64_t count, std::string_view things, const Limits& limits) {
  if (count <= limits.count) return;
  refuse(fmt::format("has more {} than the limit of {}", things, with_commas(limits.count)),
         std::string(kTrustRemedy) + "--max-count");
}

bool looks_like_archive(std::string_view start) {
  constexpr size_t kMagicOfTar = 257;
  return start.starts_with(kGzipMagic) ||
         (start.size() > kMagicOfTar && start.substr(kMagicOfTar).starts_with("ustar"));
}

struct ArchiveReader::Parts {
  Parts(int fd, const Limits& given) : limits(given), inflater(fd, given) {
    if (!tar) throw Error("there is not enough memory to read a pack");
    require(libarchive().read_support_format_tar(tar.get()));
    require(libarchive().read_open(tar.get(), this, nullptr, &give, nullptr));
  }

  // libarchive's read callback. No exception may pass through C code, so it is saved for require() to throw.
  static la_ssize_t give(archive* /*tar*/, void* self, const void** buffer) noexcept {
    auto& parts = *static_cast<Parts*>(self);
    try {
      const std::string_view bytes = parts.inflater.next();
      *buffer = bytes.data();
      return static_cast<la_ssize_t>(bytes.size());
    } catch (...) {
      parts.failure = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  int64_t require(int64_t result) const {
    if (failure) std::rethrow_exception(failure);
    if (result >= 0) return result;
    if (members == 0) refuse("is not a pack", "name a file that `stage pack` wrote");
    const char* reason = libarchive().error_string(tar.get());
    refuse(fmt::format("is damaged: {}", reason != nullptr ? printable(reason) : "it is no sound tar archive"));
  }

  std::optional<Member> next_file() {
    for (archive_entry* entry = nullptr; require(libarchive().read_next_header(tar.get(), &entry)) != ARCHIVE_EOF;) {
      require_count(++members, "members", limits);
      const char* path = libarchive().entry_pathname(entry);
      Member member{checked_name(path != nullptr ? path : ""), static_cast<uint64_t>(libarchive().entry_size(entry))};
      require_size(member.size, limits);
      const bool is_link =
          libarchive().entry_hardlink(entry) != nullptr || libarchive().entry_filetype(entry) == AE_IFLNK;
      if (!is_link && libarchive().entry_filetype(entry) == AE_IFDIR) continue;
      if (is_link || libarchive().entry_filetype(entry) != AE_IFREG || libarchive().entry_sparse_count(entry) > 0) {
        refuse(fmt::format("has a member that is {}: {}", is_link ? "a link" : "no plain file", printable(member.name)),
               "do not use it");
      }
      const auto [place, is_new] = sums.try_emplace(member.name);
      if (!is_new) refuse(fmt::format("has {} twice", printable(member.name)));
      sum = &place->second;
      left = member.size;
      running = Sha();
      return member;
    }
    return std::nullopt;
  }

  void require_sums(const std::map<std::string, std::string>& stated) {
    while (!inflater.next().empty()) continue;
    if (sums.erase(std::string(kChecksumsMember)) == 0) refuse("has no checksums; it may be cut short");
    for (const auto& [name, found] : sums) {
      if (!stated.contains(name)) refuse(fmt::format("has no checksum for {}", printable(name)));
      if (stated.at(name) != found) refuse(fmt::format("is damaged: {} has a wrong checksum", printable(name)));
    }
    for (const auto& [name, wanted] : stated) {
      if (!sums.contains(name)) refuse(fmt::format("is damaged: {} is missing", printable(name)));
    }
  }

  const Limits limits;
  Inflater inflater;
  std::exception_ptr failure;
  std::unique_ptr<archive, int (*)(archive*)> tar{libarchive().read_new(), libarchive().read_free};
  uint64_t members = 0;
  std::map<std::string, std::string> sums;    // the checksums of the bytes that were read, by name
  std::map<std::string, std::string> listed;  // the checksums that the archive states
  std::string* sum = nullptr;                 // the present member's; empty until it has been read to its end
  uint64_t left = 0;
  Sha running;
  std::string buffer = std::string(kChunk, '\0');
};

ArchiveReader::ArchiveReader(int fd, const Limits& limits) : parts_(std::make_unique<Parts>(fd, limits)) {}

ArchiveReader::~ArchiveReader() = default;

std::optional<ArchiveReader::Member> ArchiveReader::next() {
  constexpr size_t kDigits = 64;
  for (;;) {
    if (parts_->sum != nullptr) checksum();
    auto member = parts_->next_file();
    if (!member && parts_->members == 0) refuse("is not a pack", "name a file that `stage pack` wrote");
    if (!member) parts_->require_sums(parts_->listed);
    if (!member || member->name != kChecksumsMember) return member;
    for_each_line([&] { return read(); },
                  [&](std::string_view line) {
                    if (line.size() < kDigits + 2 || line.size() > kDigits + 2 + kLongestName)
                      refuse("has a damaged list of checksums");
                    parts_->listed[checked_name(line.substr(kDigits + 2))] = line.substr(0, kDigits);
                    require_count(parts_->listed.size(), "members", parts_->limits);
                  });
  }
}

std::string_view ArchiveReader::read() {
  Parts& parts = *parts_;
  if (parts.left == 0) return {};
  const size_t wanted = std::min<uint64_t>(parts.left, parts.buffer.size());
  const size_t count = parts.require(libarchive().read_data(parts.tar.get(), parts.buffer.data(), wanted));
  if (count == 0) refuse("is cut short", "copy it again");
  parts.left -= count;
  parts.running.add({parts.buffer.data(), count});
  return {parts.buffer.data(), count};
}

const std::string& ArchiveReader::checksum() {
  while (!read().empty()) continue;
  if (parts_->sum->empty()) *parts_->sum = parts_->running.finish_hex();
  return *parts_->sum;
}

}  // namespace stage::pack
