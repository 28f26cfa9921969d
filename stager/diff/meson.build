diff_lib = static_library('diff',
  'archive.cpp',
  'deltas.cpp',
  'hunks.cpp',
  'patch.cpp',
  'patch_stat.cpp',
  'patch_text.cpp',
  'renames.cpp',
  dependencies: [changes_dep, libgit2_headers_dep],
)
diff_dep = declare_dependency(link_with: diff_lib, dependencies: [changes_dep])
