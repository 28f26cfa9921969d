#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/context.h"
#include "cli/verb.h"
#include "stager/history/reviewed.h"
#include "stager/review/comparison.h"

namespace stage::cli {

// What `diff` and `difftool` share: the flags that choose the two sides, and the moving of the REF `reviewed`.
class RangeFlags {
 public:
  void declare(Arguments& arguments);
  stager::ComparisonRequest request(Context& context);

  // If the request covers all that is new to the user, pins its right side to a mark, and returns that. A failure is
  // only a warning.
  std::optional<uint32_t> begin_review(Context& context, stager::ComparisonRequest& request, stager::ReviewMark kind);
  // Call it once all has been shown.
  void finish_review(Context& context) const;

 private:
  bool all_ = false;
  bool since_review_ = false;
  std::optional<std::string> from_;
  std::optional<std::string> to_;
  std::optional<std::string> against_;
  std::vector<std::string> paths_;
  std::optional<uint32_t> review_mark_;
};

// Says what the comparison left out for damage.
void warn_of_damage(Context& context, const stager::Comparison& comparison);
// Says what else it left out, and how many changes conflict.
void tell_of_omissions(Context& context, stager::Comparison& comparison);

}  // namespace stage::cli
