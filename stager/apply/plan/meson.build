plan_lib = static_library('plan',
  'choose.cpp',
  'conflicts.cpp',
  'git_apply.cpp',
  'git_drafts.cpp',
  'git_groups.cpp',
  'git_guards.cpp',
  'git_unit.cpp',
  'resolve.cpp',
  'sources.cpp',
  'targets.cpp',
  dependencies: [commit_dep],
)
plan_dep = declare_dependency(link_with: plan_lib, dependencies: [commit_dep])
