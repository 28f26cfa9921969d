#include "stager/review/fixes.h"

#include <unistd.h>

#include "base/text.h"
#include "data/area.h"
#include "data/workspace_lower.h"
#include "journal/amendment.h"
#include "layer/compare.h"
#include "stager/changes/merge.h"
#include "stager/history/reviewed.h"
#include "stager/history/view_edit.h"
#include "state/rebase.h"

namespace stage::stager {
namespace {

// Writes the user's fixes into a state, as one transaction.
class FixWriter {
 public:
  FixWriter(const layer::State& state, const layer::Snapshot& snapshot, layer::Area& area)
      : snapshot_(snapshot), area_(area), edit_(state, snapshot.workspace(), snapshot.data()) {}

  std::optional<Side> side_at(const std::string& path) const { return side_in(snapshot_, edit_.seen(), path); }

  bool has_directory_above(std::string_view path) const {
    while (!(path = parent_of(path)).empty()) {
      if (const auto above = side_at(std::string(path))) return above->is_directory();
    }
    return true;
  }

  void write(const Fix& fix, const layer::Blob& blob) {
    layer::WantedView& view = edit_.view();
    const auto present = snapshot_.workspace().stat(fix.path);
    layer::Record record = file_at(fix, present);
    if (record.borrows()) {
      const bool is_in_place = record.origin->path == fix.path && present;
      if (is_in_place) view.set_base(fix.path, base_of(fix.path, *present));
      record.attributes = snapshot_.attributes(record);
      record.xattrs = snapshot_.xattrs(record);
    }
    record.own |= layer::kOwnAll;
    record.growing = false;
    view.show(fix.path, with_content(std::move(record), blob));
  }

  layer::Transaction finish() const { return edit_.finish(); }

 private:
  layer::Record file_at(const Fix& fix, const std::optional<layer::Version>& present) {
    if (const layer::Record* staged = edit_.view().record_at(fix.path)) return *staged;
    if (side_at(fix.path)) return layer::borrowing_record(edit_.seen().match(*present).id, fix.path, *present);
    const uint32_t mode = S_IFREG | (fix.is_executable ? 0755 : 0644);
    return {edit_.view().new_id(),
            {.atime = Time::now(), .mode = mode, .uid = geteuid(), .gid = getegid(), .links = 1}};
  }

  layer::Base base_of(const std::string& path, const layer::Version& version) const {
    const auto content = layer::workspace_content(snapshot_.workspace(), path);
    if (!content || content->size > kLargestText) return {version};
    return base_of_blob(version, area_.store(*content), snapshot_.data());
  }

  const layer::Snapshot& snapshot_;
  layer::Area& area_;
  ViewEdit edit_;
};

// The bytes to stage: the user's edit of what was shown, merged with what the stage has `now`. Nothing if the two do
// not merge.
std::optional<std::string> fixed_bytes(const Fix& fix, const std::optional<Side>& now) {
  if (!now) return fix.shown == nullptr ? std::optional(fix.bytes) : std::nullopt;
  auto staged = S_ISREG(now->mode) ? now->bytes() : std::nullopt;
  if (staged == fix.bytes) return staged;
  const auto shown = fix.shown != nullptr && S_ISREG(fix.shown->mode) ? fix.shown->bytes() : std::nullopt;
  if (!staged || !shown) return std::nullopt;
  if (staged == shown) return fix.bytes;
  if (looks_binary(*staged) || looks_binary(*shown) || looks_binary(fix.bytes)) return std::nullopt;
  return merge_plainly({*shown, fix.bytes, *staged});
}

}  // namespace

KeptFixes keep_fixes(const layer::Snapshot& shown, const std::vector<Fix>& fixes, std::optional<uint32_t> review_mark) {
  const store::Stage& stage = shown.stage();
  layer::Area area(shown.data());
  KeptFixes outcome;
  std::vector<std::pair<const Fix*, layer::Blob>> reviewed;
  control::Editor editor(stage);
  editor.mark(layer::MarkKind::checkpoint, "before fixes in a difftool");
  const layer::Snapshot latest(stage);
  editor.edit(store::Volume::workspace, [&](const layer::State& present) {
    FixWriter writer(present, latest, area);
    for (const Fix& fix : fixes) {
      const auto bytes =
          writer.has_directory_above(fix.path) ? fixed_bytes(fix, writer.side_at(fix.path)) : std::nullopt;
      if (!bytes) {
        outcome.clashing.push_back(fix.path);
        continue;
      }
      const layer::Blob blob = area.pack(*bytes);
      writer.write(fix, blob);
      const bool is_as_read = bytes == fixed_bytes(fix, side_in(shown, shown.state(), fix.path));
      (is_as_read ? outcome.kept : outcome.merged).push_back(fix.path);
      if (is_as_read) reviewed.emplace_back(&fix, blob);
    }
    area.sync();
    return writer.finish();
  });
  if (!review_mark || reviewed.empty()) return outcome;

  // The reviewed state gets the fixes too, as an amendment, and a mark keeps their blobs alive. If the agent has
  // written a file again before that mark, the fix's blob is not kept, so that file is skipped.
  const layer::Snapshot fixed(stage, store::Volume::workspace, mark_fixes(editor));
  layer::Transaction amendment;
  const layer::Snapshot amended(stage, store::Volume::workspace, review_mark,
                                [&](layer::State& stored, const auto& at) {
                                  layer::WantedView view(stored);
                                  for (const auto& [fix, blob] : reviewed) {
                                    const layer::Shown now = layer::shown_at(fixed.state(), fix->path);
                                    if (now.record && now.record->blob != blob) continue;
                                    view.follow(fix->path);
                                    if (now.record) view.show(fix->path, *now.record);
                                    view.set_base(fix->path, now.base);
                                  }
                                  amendment = rebase(stored, view, layer::WorkspaceLower(at.workspace(), at.data()));
                                });
  editor.sync();
  layer::write_amendment(stage, *review_mark, amendment);
  return outcome;
}

}  // namespace stage::stager
