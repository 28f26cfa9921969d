sync_lib = static_library('sync',
  'file_merge.cpp',
  'file_versions.cpp',
  'git_move.cpp',
  'new_state.cpp',
  'repository_move.cpp',
  'sync.cpp',
  dependencies: [apply_dep],
)
sync_dep = declare_dependency(link_with: sync_lib, dependencies: [apply_dep])
