changes_lib = static_library('changes',
  'changes.cpp',
  'changes_json.cpp',
  'classifier.cpp',
  'git_paths.cpp',
  'git_report.cpp',
  'git_summary.cpp',
  'index_flags.cpp',
  'merge.cpp',
  'selection.cpp',
  'summary.cpp',
  dependencies: [guards_dep, libgit2_headers_dep],
)
changes_dep = declare_dependency(link_with: changes_lib, dependencies: [guards_dep])
