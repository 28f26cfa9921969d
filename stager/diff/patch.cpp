#include "stager/diff/patch.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/style.h"
#include "base/text.h"
#include "stager/diff/conversion.h"
#include "stager/diff/patch_text.h"
#include "stager/diff/sha256.h"
#include "stager/git/conventions.h"
#include "stager/git/libgit2.h"

namespace stage::stager {
namespace {

bool uses_sha256(const Deltas& deltas) {
  if (deltas.empty()) return false;
  const Side& any = deltas.front().after ? *deltas.front().after : *deltas.front().before;
  const auto tree = find_work_tree(any.snapshot->workspace().root());
  return tree && GitSettings(*tree).uses_sha256();
}

std::string blob_id(const std::optional<Side>& side, std::string_view bytes, bool is_sha256) {
  if (!side) return std::string(is_sha256 ? 64 : 40, '0');
  if (is_sha256) return sha256_of(fmt::format("blob {}", bytes.size()).append(1, '\0').append(bytes));
  git_oid id;
  check_git(git().odb_hash(&id, bytes.data(), bytes.size(), GIT_OBJECT_BLOB), "hash", side->path);
  return git().oid_tostr_s(&id);
}

std::string binary_body(const Texts& texts, std::string_view path) {
  git_diff_options options = GIT_DIFF_OPTIONS_INIT;
  options.flags = GIT_DIFF_FORCE_BINARY | GIT_DIFF_SHOW_BINARY;
  GitPatch patch;
  check_git(git().patch_from_buffers(out(patch), texts.before.data(), texts.before.size(), nullptr, texts.after.data(),
                                     texts.after.size(), nullptr, &options),
            "make a binary patch for", path);
  GitBuffer text;
  check_git(git().patch_to_buf(text.get(), patch.get()), "make a binary patch for", path);
  const size_t start = text.view().find("GIT binary patch\n");
  if (start == std::string_view::npos) throw Error(fmt::format("cannot make a binary patch for {}", printable(path)));
  return std::string(text.view().substr(start));
}

std::string range_text(size_t lines_before, size_t count) {
  if (count == 1) return std::to_string(lines_before + 1);
  return fmt::format("{},{}", lines_before + (count > 0 ? 1 : 0), count);
}

std::string name_in_patch(std::string_view prefix, const std::optional<Side>& side) {
  return side ? quoted_name(std::string(prefix) + side->path) : "/dev/null";
}

// Writes the patch of one file or symlink, which has the same type on both sides.
class FilePatch {
 public:
  FilePatch(const Delta& delta, const PatchOptions& options, bool is_sha256, const Sink& sink)
      : delta_(delta),
        before_(delta.before),
        after_(delta.after),
        options_(options),
        is_sha256_(is_sha256),
        sink_(sink) {}

  void write(Omissions& omissions) const {
    Conversion* conversion = options_.conversion;
    const bool keeps_bytes = before_ && after_ && (delta_.similarity == 100 || same_content(*before_, *after_));
    if (keeps_bytes && (conversion == nullptr || !conversion->differs_by_name(delta_))) return write_header();
    if (is_withheld(before_) || is_withheld(after_)) {
      write_header();
      return sink_("The contents are left out\n");
    }
    if (is_large(delta_) && !options_.binary) {
      write_header();
      return write_binary_notice(omissions);
    }
    auto texts = read_texts(delta_);
    if (!texts) {
      ++omissions.unreadable;
      return;
    }
    if (conversion != nullptr) conversion->convert(delta_, *texts);
    if (before_ && after_ && texts->before == texts->after) {
      // `git apply` refuses a header with no change after it. The conversion has already warned about such a file.
      if (delta_.is_rename() || git_mode(*before_) != git_mode(*after_)) write_header();
      return;
    }
    write_header();
    write_index(*texts);
    if (!texts->binary) return write_hunks(*texts);
    if (!options_.binary) return write_binary_notice(omissions);
    sink_(binary_body(*texts, delta_.path()));
  }

 private:
  bool is_withheld(const std::optional<Side>& side) const {
    if (!side || !options_.withhold) return false;
    const bool has_origin = side->record != nullptr && side->record->origin;
    return options_.withhold(side->path) || (has_origin && options_.withhold(side->record->origin->path));
  }

  void meta(const std::string& line) const { sink_(styled(Style::bold, line, options_.color) + "\n"); }

  void write_header() const {
    meta(fmt::format("diff --git {} {}", name_in_patch("a/", before_ ? before_ : after_),
                     name_in_patch("b/", after_ ? after_ : before_)));
    if (!before_) return meta(fmt::format("new file mode {:o}", git_mode(*after_)));
    if (!after_) return meta(fmt::format("deleted file mode {:o}", git_mode(*before_)));
    if (git_mode(*before_) != git_mode(*after_)) {
      meta(fmt::format("old mode {:o}", git_mode(*before_)));
      meta(fmt::format("new mode {:o}", git_mode(*after_)));
    }
    if (!delta_.is_rename()) return;
    meta(fmt::format("similarity index {}%", delta_.similarity));
    meta("rename from " + quoted_name(before_->path));
    meta("rename to " + quoted_name(after_->path));
  }

  void write_index(const Texts& texts) const {
    const size_t digits = texts.binary && options_.binary ? std::string::npos : kShortId;
    const bool keeps_mode = before_ && after_ && git_mode(*before_) == git_mode(*after_);
    meta(fmt::format("index {}..{}{}", blob_id(before_, texts.before, is_sha256_).substr(0, digits),
                     blob_id(after_, texts.after, is_sha256_).substr(0, digits),
                     keeps_mode ? fmt::format(" {:o}", git_mode(*after_)) : ""));
  }

  void write_binary_notice(Omissions& omissions) const {
    ++omissions.binary;
    sink_(fmt::format("Binary files {} and {} differ\n", name_in_patch("a/", before_), name_in_patch("b/", after_)));
  }

  void write_hunks(const Texts& texts) const {
    const std::vector<Hunk> hunks = find_hunks(texts.before, texts.after, options_.hunks);
    if (hunks.empty()) return;
    // The tab tells where a name with spaces ends.
    const auto ended = [](const std::string& name) { return name.find(' ') == std::string::npos ? name : name + "\t"; };
    meta("--- " + ended(name_in_patch("a/", before_)));
    meta("+++ " + ended(name_in_patch("b/", after_)));
    for (const Hunk& hunk : hunks) write_hunk(hunk, options_, sink_);
  }

  const Delta& delta_;
  const std::optional<Side>& before_;
  const std::optional<Side>& after_;
  const PatchOptions& options_;
  bool is_sha256_;
  const Sink& sink_;
};

}  // namespace

std::string PatchOptions::shown(std::string_view text) const {
  return escape ? printable_lines(text) : std::string(text);
}

void write_patch(const Deltas& prepared, const PatchOptions& options, const Sink& sink, Omissions& omissions) {
  const bool is_sha256 = uses_sha256(prepared);
  for (const Delta& delta : prepared) {
    if (delta.before && delta.after && S_ISLNK(delta.before->mode) != S_ISLNK(delta.after->mode)) {
      FilePatch({.before = delta.before}, options, is_sha256, sink).write(omissions);
      FilePatch({.after = delta.after}, options, is_sha256, sink).write(omissions);
    } else {
      FilePatch(delta, options, is_sha256, sink).write(omissions);
    }
  }
}

void write_hunk(const Hunk& hunk, const PatchOptions& options, const Sink& sink) {
  const size_t context = hunk.count(' ');
  const std::string ranges = fmt::format("@@ -{} +{} @@", range_text(hunk.old_start, context + hunk.count('-')),
                                         range_text(hunk.new_start, context + hunk.count('+')));
  sink(styled(Style::cyan, ranges, options.color) + (hunk.heading.empty() ? "" : " ") + options.shown(hunk.heading) +
       "\n");
  if (options.by_words) return write_words(hunk, options, sink);
  for (const Line& line : hunk.lines) {
    const bool is_ended = line.text.ends_with('\n');
    const std::string text = line.sign + options.shown(line.text.substr(0, line.text.size() - (is_ended ? 1 : 0)));
    sink(styled(line.sign == '+' ? Style::green : Style::red, text, options.color && line.sign != ' ') + "\n");
    if (!is_ended) sink("\\ No newline at end of file\n");
  }
}

}  // namespace stage::stager
