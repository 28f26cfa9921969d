#include "cli/review/range_flags.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "cli/output.h"
#include "cli/review/review.h"
#include "stager/history/checkpoints.h"
#include "store/stand_in.h"

namespace stage::cli {
namespace {

void warn_of_unmoved_review(const Error& error) {
  say(fmt::format("warning: `reviewed` stays where it was: {}", error.what()), error.remedy().text());
}

}  // namespace

void RangeFlags::declare(Arguments& arguments) {
  arguments.flag("--all", all_, "Include git-ignored files");
  arguments.flag("--since-review", since_review_, "Only what is new since the last whole diff or difftool");
  arguments.option("--from", "REF", from_, "Start from this checkpoint instead of the workspace");
  arguments.option("--against", "STAGE", against_, "Start from this other stage instead of the workspace");
  arguments.option("--to", "REF", to_, "End at this checkpoint instead of the present");
  arguments.rest("PATH", paths_, "Only the changes at or under these paths");
}

stager::ComparisonRequest RangeFlags::request(Context& context) {
  if (int{since_review_} + int{from_.has_value()} + int{against_.has_value()} > 1) {
    throw Error("--since-review, --from and --against each say where to start", "give only one", ExitCode::usage);
  }
  const store::Stage& stage = context.stage();
  stager::ComparisonRequest request{.paths = context.workspace_paths(paths_), .keeps_ignored = all_};
  request.to = stager::resolve_optional_ref(stage, to_);
  request.from = since_review_ ? stager::standing_review(stage) : stager::resolve_optional_ref(stage, from_);
  if (since_review_ && !request.from) say("nothing has been reviewed yet, so this is all of it");
  if (against_) request.against = context.existing_sibling(*against_);
  return request;
}

std::optional<uint32_t> RangeFlags::begin_review(Context& context, stager::ComparisonRequest& request,
                                                 stager::ReviewMark kind) {
  const bool is_narrowed = !request.paths.empty() && std::ranges::count(request.paths, "") == 0;
  if (is_narrowed || against_ || to_ || (from_ && from_ != stager::kReviewedRef) || !context.stage().exists() ||
      store::StandIn::of(context.workspace()))
    return {};
  try {
    request.to = review_mark_ = stager::mark_for_review(context.stage(), kind);
  } catch (const Error& error) {
    // The comparison reports a damaged or missing file itself, so that needs no second warning.
    if (error.cause() != EIO && error.cause() != ENOENT) warn_of_unmoved_review(error);
  }
  return review_mark_;
}

void RangeFlags::finish_review(Context& context) const {
  try {
    if (review_mark_) stager::finish_review(context.stage(), *review_mark_);
  } catch (const Error& error) {
    warn_of_unmoved_review(error);
  }
}

void warn_of_damage(Context& context, const stager::Comparison& comparison) {
  warn_of_damage(context, comparison.right());
  for (const stager::Change& change : comparison.damaged()) {
    say(fmt::format("warning: left out {}, which {}", printable(change.path), printable(change.conflict)));
  }
}

void tell_of_omissions(Context& context, stager::Comparison& comparison) {
  const stager::Omissions& omissions = comparison.omissions();
  const auto note = [](size_t count, std::string_view noun, std::string_view rest) {
    if (count > 0) say(fmt::format("left out {}{}", count_of(count, noun), rest));
  };
  note(omissions.ignored, "ignored file", " (--all shows them)");
  note(omissions.git, "change", " in .git (`stage status` sums them up, --commits shows the commits)");
  note(omissions.inexpressible, "change",
       " that a patch cannot hold: empty directories, special files, permissions or xattrs (`stage status` lists "
       "them)");
  note(omissions.unreadable, "file", " whose bytes are gone or may not be read");
  if (omissions.binary > 0) {
    say(fmt::format("left out the bytes of {} (git apply needs --binary)", count_of(omissions.binary, "binary file")));
  }
  if (comparison.conflicts() > 0) {
    say(fmt::format("{} with the workspace: there the patch replaces what the workspace has now",
                    count_of(comparison.conflicts(), "change conflicts", "changes conflict")),
        "see which, and why: " + context.command("status"));
  }
}

}  // namespace stage::cli
