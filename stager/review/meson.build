review_lib = static_library('review',
  'comparison.cpp',
  'fixes.cpp',
  'tool_trees.cpp',
  dependencies: [apply_dep],
)
review_dep = declare_dependency(link_with: review_lib, dependencies: [apply_dep])
