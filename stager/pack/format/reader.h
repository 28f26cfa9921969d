#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "stager/pack/format/observations.h"
#include "stager/pack/format/views.h"

// Reads a whole pack. docs/packs.md has the format.
namespace stage::pack {

constexpr int64_t kFormat = 1;
constexpr std::string_view kHeaderMember = "pack.json";
constexpr std::string_view kNotesMember = "notes.jsonl";

std::string file_member(std::string_view sha256);
std::string bundle_member(std::string_view run_id);

struct Header {
  std::string stage;
  std::string task;  // the name from `--task`; empty if none was given
  int64_t created_ms = 0;
  bool uses_sha256 = false;

  size_t id_digits() const { return uses_sha256 ? 64 : 40; }
};

std::string encode_header(const Header& header);

// What the sender knew about the stage beyond its files and commits.
struct Notes {
  std::vector<std::pair<std::string, std::string>> left_out;  // each path or thing that stayed out, and why
  std::vector<std::string> guards;                            // the stage's guard patterns, other than the defaults
  std::vector<std::string> guarded;                           // the changed paths that its guards held
  std::map<std::string, uint64_t> refused_hosts;              // how often each host was refused
};

std::string encode_notes(const Notes& notes);

// Where a member's bytes are in the spool, the temporary file that read_pack() fills.
struct Span {
  uint64_t offset = 0;
  uint64_t size = 0;
};

struct Contents {
  Header header;
  Bases bases;
  Bases home;  // empty if the pack has no layer over $HOME
  Notes notes;
  std::map<std::string, Span, std::less<>> files;  // by SHA-256
  std::map<std::string, Span> bundles;             // by run id
  std::optional<Span> git_objects;
};

// Reads and checks a whole pack. If it refuses the pack, discard what the observer was told. The bytes of files,
// bundles and git objects go to the empty file `spool`, if one is given. Symlinks and git's objects are checked later,
// by the caller.
Contents read_pack(int fd, const Limits& limits, Observer& observer, std::optional<int> spool = std::nullopt);

}  // namespace stage::pack
