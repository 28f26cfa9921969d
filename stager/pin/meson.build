pin_lib = static_library('pin',
  'base_draft.cpp',
  'carry.cpp',
  'commit_walk.cpp',
  'git_copies.cpp',
  'object_hash.cpp',
  'pin.cpp',
  'pinned_checkout.cpp',
  'present_walk.cpp',
  'real_files.cpp',
  'tree_index.cpp',
  dependencies: [diff_dep, crypto_dep, threads_dep],
)
pin_dep = declare_dependency(link_with: pin_lib, dependencies: [diff_dep])
