apply_lib = static_library('apply',
  'apply.cpp',
  'ask.cpp',
  'discard.cpp',
  'git_reversal.cpp',
  'pinned_source.cpp',
  'reversal.cpp',
  'session.cpp',
  dependencies: [plan_dep],
)
apply_dep = declare_dependency(link_with: apply_lib, dependencies: [plan_dep])
