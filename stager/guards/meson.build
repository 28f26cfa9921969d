guards_lib = static_library('guards',
  'files.cpp',
  'findings.cpp',
  'follow_git.cpp',
  'follow_names.cpp',
  'guard_finder.cpp',
  'rebase.cpp',
  'settings.cpp',
  'shell.cpp',
  dependencies: [git_dep],
)
guards_dep = declare_dependency(link_with: guards_lib, dependencies: [git_dep])
