data_lib = static_library('data',
  'data_store.cpp',
  'inode_search.cpp',
  'workspace.cpp',
  'workspace_lower.cpp',
  dependencies: [state_dep, store_dep],
)
data_dep = declare_dependency(link_with: data_lib, dependencies: [state_dep, store_dep])
