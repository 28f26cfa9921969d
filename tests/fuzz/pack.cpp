#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <string>

#include "base/fd.h"
#include "base/path.h"
#include "stager/pack/format/archive_writer.h"
#include "stager/pack/format/git_objects.h"
#include "stager/pack/format/reader.h"
#include "tests/fuzz/fuzz.h"

// An input that starts with "=" is a list of members, each led by "\n=NAME\n". They get a sound archive and the right
// checksums, so that the changes reach what lies behind those. Any other input is the archive itself.
namespace stage::fuzz {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kLead = "\n=";
constexpr std::string_view kSample =
    R"(=pack.json
{"format": "stage.pack", "version": 1, "stage": "s", "task": "t", "created_unix_ms": 1, "object_format": "sha1"}
=files/e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855

=views.jsonl
{"row":"base","commit":"1111111111111111111111111111111111111111","branch":"refs/heads/b","made_branch":true}
{"row":"base_path","path":"a","type":"file","mode":420,"xxh128":"11111111111111111111111111111111"}
{"row":"view","checkpoint":1,"time_unix_ms":1,"label":"l","ends_run":true}
{"row":"path","path":"a","type":"none"}
{"row":"path","path":"d","type":"directory","mode":493,"xattrs":[{"name":"user.a","value":"v"}]}
{"row":"path","path":"d/b","path_bytes":[100,47,255],"type":"file","from":"a"}
{"row":"path","path":"d/l","type":"symlink","target":"../.git/hooks"}
{"row":"path","path":"e","type":"file","sha256":"e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"}
{"row":"head","branch":"refs/heads/b","id":"2222222222222222222222222222222222222222"}
{"row":"ref","name":"refs/tags/t","id":"2222222222222222222222222222222222222222"}
{"row":"stash","id":"2222222222222222222222222222222222222222"}
{"row":"index","path":"a","mode":0}
{"row":"view"}
{"row":"unchanged","path":"e"}
=observations.jsonl
{"row":"run","id":"r","kind":"run","mount":"m","command":"c","exit_code":0,"checkpoint":1}
{"row":"mount","id":"m","observe":"fast","ended_unix_ms":2}
{"row":"rule","class":"warn","pattern":"a"}
{"row":"rule_total","rule":"fs.warn.0","failed":1}
{"row":"event","path":"a","op":"open","outcome":"denied","pid":1}
{"row":"counters","path":"a","op":"open","denied":1}
=home.jsonl
{"row":"base"}
{"row":"view"}
=notes.jsonl
{"row":"left_out","what":"w","why":"y"}
{"row":"guard","pattern":"p"}
{"row":"guarded","path":"p"}
{"row":"refused_host","host":"h","count":1}
=bundles/r.json
{}
=git/objects.pack
)"
    "PACK\0\0\0\2\0\0\0\1\x62\x01\x78\x01\x01\x02\x00\xfd\xff\x01\x01\x00\x05\x00\x03"
    "01234567890123456789"sv;

std::string archive_of(std::string_view members) {
  std::string bytes;
  pack::ArchiveWriter writer([&](std::string_view piece) { bytes += piece; });
  for (members.remove_prefix(1);;) {
    const std::string_view member = members.substr(0, members.find(kLead));
    const std::string name(member.substr(0, member.find('\n')));
    writer.add(name, member.substr(std::min(member.size(), name.size() + 1)));
    if (member.size() == members.size()) break;
    members.remove_prefix(member.size() + kLead.size());
  }
  writer.finish();
  return bytes;
}

void expect_inside(const pack::Bases& bases) {
  for (const pack::Base& base : bases) {
    pack::Entries entries;
    for (const pack::View& view : base.views) view.apply_to(entries);
    expect(pack::count_changes(entries) <= entries.size(), "changes are entries");
    for (const auto& [path, entry] : entries) {
      expect(normalize("/w/" + path) == "/w/" + path, "a path stays in the workspace");
      expect(path != ".git/config" && !is_within(path, ".git/objects"), "git's own files do not travel");
      if (entry.target.empty() || pack::leads_out(path, entry.target)) continue;
      expect(is_within(normalize(join(parent_of("/w/" + path), entry.target)), "/w"), "a link stays in the workspace");
    }
  }
}

void read(std::string_view bytes) {
  const Fd file(check(memfd_create("pack", MFD_CLOEXEC), "create a file in memory"));
  const Fd spool(check(memfd_create("spool", MFD_CLOEXEC), "create a file in memory"));
  write_at(file.get(), bytes, 0);
  const pack::Limits limits{1 << 20, 1000};
  pack::Observer nobody;
  pack::Contents contents;
  const bool is_sound = is_accepted([&] { contents = pack::read_pack(file.get(), limits, nobody, spool.get()); });
  const auto spooled = static_cast<uint64_t>(stat_of(spool.get()).st_size);
  expect(spooled <= limits.bytes, "no more is written than the limit");
  if (!is_sound) return;
  for (const auto& [sha256, span] : contents.files)
    expect(span.offset + span.size <= spooled, "a file is in the spool");
  expect_inside(contents.bases);
}

}  // namespace
}  // namespace stage::fuzz

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

// Chance would never find a first pack, in either form.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  using namespace stage::fuzz;
  constexpr unsigned kSeldom = 512;
  if (seed % kSeldom > 1) return LLVMFuzzerMutate(data, size, room);
  const std::string sample = seed % kSeldom == 0 ? std::string(kSample) : archive_of(kSample);
  std::memcpy(data, sample.data(), std::min(room, sample.size()));
  return std::min(room, sample.size());
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace stage;
  std::string bytes(fuzz::bytes_of(data, size));
  if (!bytes.starts_with('=') || fuzz::is_accepted([&] { bytes = fuzz::archive_of(bytes); })) fuzz::read(bytes);
  return 0;
}
