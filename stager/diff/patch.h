#pragma once

#include <functional>
#include <string_view>

#include "stager/diff/deltas.h"
#include "stager/diff/hunks.h"

namespace stage::stager {

using Sink = std::function<void(std::string_view bytes)>;

class Conversion;

struct PatchOptions {
  bool binary = false;  // binary files in a form that `git apply` takes
  bool color = false;
  bool escape = false;  // for a terminal: control characters in contents become visible
  // True for a path whose contents must not be shown. Such a file gets its header, and a line that says so.
  std::function<bool(std::string_view path)> withhold;
  Conversion* conversion = nullptr;  // if set, files are given as git sees them, not byte for byte
  HunkOptions hunks;
  bool by_words = false;

  // A piece of a file or of a commit message as it is to be written, which depends on `escape`.
  std::string shown(std::string_view text) const;
};

// Counts of the changes that a patch leaves out.
struct Omissions {
  size_t git = 0;            // in a `.git`
  size_t ignored = 0;        // by the workspace's ignore rules
  size_t inexpressible = 0;  // empty directories, special files, xattrs, and mode bits other than "executable"
  size_t binary = 0;         // named without their bytes
  size_t unreadable = 0;     // their bytes are gone or may not be read
};

// Takes away each side that is neither a file nor a symlink.
void keep_only_files(Delta& delta);
// Drops what a patch cannot hold, so that files and symlinks remain, and finds the renames among them. The result is
// what the functions below call `prepared`.
Omissions prepare_patch(Deltas& deltas, bool keep_ignored);
// Drops the files in which only white space has changed.
void drop_white_space_changes(Deltas& prepared);
// Writes a patch in git's format, and adds what it leaves out to `omissions`.
void write_patch(const Deltas& prepared, const PatchOptions& options, const Sink& sink, Omissions& omissions);
// Writes a hunk, starting with its "@@" line.
void write_hunk(const Hunk& hunk, const PatchOptions& options, const Sink& sink);
// Writes a hunk without its "@@" line, as `git diff --word-diff` does.
void write_words(const Hunk& hunk, const PatchOptions& options, const Sink& sink);

// These write what `git diff --stat`, `--name-status` and `--name-only` do.
void write_stat(const Deltas& prepared, const PatchOptions& options, const Sink& sink);
void write_name_status(const Deltas& prepared, const Sink& sink);
void write_names(const Deltas& prepared, const Sink& sink);

}  // namespace stage::stager
