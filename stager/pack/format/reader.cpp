#include "stager/pack/format/reader.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/text.h"
#include "stager/pack/format/archive_reader.h"
#include "stager/pack/format/git_objects.h"

namespace stage::pack {
namespace {

constexpr std::string_view kFormatName = "stage.pack";
constexpr std::string_view kBundleEnding = ".json";

Header header_in(const Row& row) {
  if (row.text("format") != kFormatName) refuse("is not a pack", "name a file that `stage pack` wrote");
  const int64_t version = row.number("version");
  if (version > kFormat) {
    refuse(fmt::format("has format version {}, and this release reads up to {}", version, kFormat),
           "use the newer release of stage that wrote it");
  }
  const std::string objects = row.text("object_format");
  if (version == 0) row.refuse_value("version");
  if (objects != "sha1" && objects != "sha256") row.refuse_value("object_format");
  return {row.word("stage"), row.text("task"), row.number("created_unix_ms"), objects == "sha256"};
}

void add_note(const Row& row, Notes& notes) {
  const std::string kind = row.text("row");
  if (kind == "left_out") return notes.left_out.push_back({row.text("what"), row.text("why")});
  if (kind == "guard") return notes.guards.push_back(row.text("pattern"));
  if (kind == "guarded") return notes.guarded.push_back(row.text("path"));
  if (kind != "refused_host") row.refuse_value("row");
  notes.refused_hosts[row.text("host")] = row.number("count");
}

class Reader {
 public:
  Reader(int fd, const Limits& limits, Observer& observer, std::optional<int> spool)
      : archive_(fd, limits), limits_(limits), observer_(observer), spool_(spool) {}

  Contents run() {
    read_header();
    while (const auto member = archive_.next()) read(*member);
    require_whole(contents_.bases);
    if (!contents_.home.empty()) require_whole(contents_.home);
    return std::move(contents_);
  }

 private:
  void read_header() {
    const auto first = archive_.next();
    if (!first || first->name != kHeaderMember || first->size > kLongestLine)
      refuse("is not a pack", "name a file that `stage pack` wrote");
    std::string text;
    for (std::string_view bytes; !(bytes = archive_.read()).empty();) text += bytes;
    visit_row(text, kHeaderMember, [&](const Row& row) { contents_.header = header_in(row); });
  }

  void read(const ArchiveReader::Member& member) {
    const Source source = [&] { return archive_.read(); };
    const std::string_view name = name_of(member.name);
    const std::string run(name.substr(0, name.rfind(kBundleEnding)));
    if (member.name == kViewsMember) {
      contents_.bases = decode_views(source, contents_.header.id_digits(), limits_);
    } else if (member.name == kHomeMember) {
      contents_.home = decode_views(source, contents_.header.id_digits(), limits_);
      if (contents_.home.size() != 1 || contents_.home[0].views.size() != 1) refuse("has a damaged home layer");
    } else if (member.name == kObservationsMember) {
      decode_observations(source, limits_, observer_);
    } else if (member.name == kNotesMember) {
      uint64_t rows = 0;
      for_each_row(source, kNotesMember, [&](const Row& row) {
        require_count(++rows, "notes", limits_);
        add_note(row, contents_.notes);
      });
    } else if (member.name == kObjectsMember) {
      contents_.git_objects = {spooled_, member.size};
      measure_git_objects([&] { return keep_some(); }, contents_.header.id_digits(), limits_);
    } else if (member.name == bundle_member(run) && is_word(run)) {
      contents_.bundles.emplace(run, keep());
    } else if (member.name == file_member(name)) {
      contents_.files.emplace(name, keep());
      if (archive_.checksum() != name)
        refuse(fmt::format("is damaged: {} has a wrong checksum", printable(member.name)));
    } else {
      refuse(fmt::format("has a member that no pack has: {}", printable(member.name)));
    }
  }

  // Copies the member's next bytes to the spool. A run of zeros becomes a hole, so that a sparse file takes no room
  // there.
  std::string_view keep_some() {
    const std::string_view bytes = archive_.read();
    if (spool_ && bytes.find_first_not_of('\0') != std::string_view::npos) {
      write_at(*spool_, bytes, spooled_);
    } else if (spool_ && !bytes.empty()) {
      check(ftruncate(*spool_, static_cast<off_t>(spooled_ + bytes.size())), "write", "a temporary file");
    }
    spooled_ += bytes.size();
    return bytes;
  }

  Span keep() {
    const uint64_t start = spooled_;
    while (!keep_some().empty()) continue;
    return {start, spooled_ - start};
  }

  void require_whole(const Bases& bases) const {
    require_sound(bases, limits_);
    for (const Base& base : bases) {
      for (const auto& [path, entry] : base.entries) require_file(path, entry.sha256);
      for (const View& view : base.views) {
        for (const auto& [path, entry] : view.edits) require_file(path, entry ? entry->sha256 : "");
      }
    }
  }

  void require_file(const std::string& path, const std::string& sha256) const {
    if (!sha256.empty() && !contents_.files.contains(sha256))
      refuse(fmt::format("is damaged: it lacks the contents of {}", printable(path)));
  }

  ArchiveReader archive_;
  const Limits& limits_;
  Observer& observer_;
  std::optional<int> spool_;
  uint64_t spooled_ = 0;
  Contents contents_;
};

}  // namespace

std::string file_member(std::string_view sha256) {
  return join("files", sha256);
}

std::string bundle_member(std::string_view run_id) {
  return fmt::format("bundles/{}{}", run_id, kBundleEnding);
}

std::string encode_header(const Header& header) {
  std::string text;
  JsonWriter json(text);
  json.begin_object().field("format", kFormatName).field("version", kFormat).field("stage", header.stage);
  json.field("task", header.task.empty() ? std::nullopt : std::optional(header.task));
  json.field("created_unix_ms", header.created_ms).field("object_format", header.uses_sha256 ? "sha256" : "sha1");
  json.end_object();
  return text;
}

std::string encode_notes(const Notes& notes) {
  std::string text;
  JsonWriter json(text, JsonWriter::Layout::one_line);
  const auto begin = [&](std::string_view kind) -> JsonWriter& { return json.begin_object().field("row", kind); };
  for (const auto& [what, why] : notes.left_out)
    begin("left_out").path("what", what.substr(0, kLongestPath)).field("why", why).end_object();
  for (const std::string& pattern : notes.guards) begin("guard").path("pattern", pattern).end_object();
  for (const std::string& path : notes.guarded)
    begin("guarded").path("path", path.substr(0, kLongestPath)).end_object();
  for (const auto& [host, count] : notes.refused_hosts)
    begin("refused_host").field("host", host).field("count", count).end_object();
  return text;
}

Contents read_pack(int fd, const Limits& limits, Observer& observer, std::optional<int> spool) {
  return Reader(fd, limits, observer, spool).run();
}

}  // namespace stage::pack
