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

  // If the request shows everything that the user has not yet reviewed, this makes a mark, sets the request's right
  // side to it, and returns it. If no mark can be made, that is only a warning.
  std::optional<uint32_t> begin_review(Context& context, stager::ComparisonRequest& request, stager::ReviewMark kind);
  // Moves `reviewed` to that mark. Call it once everything has been shown.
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

// Names the changes that the comparison left out because they are damaged.
void warn_of_damage(Context& context, const stager::Comparison& comparison);
// Says what else it left out, and how many changes conflict.
void tell_of_omissions(Context& context, stager::Comparison& comparison);

}  // namespace stage::cli
