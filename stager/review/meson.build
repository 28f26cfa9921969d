review_lib = static_library('review',
  'change_rows.cpp',
  'comparison.cpp',
  'fixes.cpp',
  'git_status.cpp',
  'page_review.cpp',
  'stage_report.cpp',
  'stage_status.cpp',
  'staged_file.cpp',
  'suggested_policy.cpp',
  'tool_trees.cpp',
  dependencies: [apply_dep],
)
review_dep = declare_dependency(link_with: review_lib, dependencies: [apply_dep])
