# Loaded on first use, so only its headers take part in the build. Its soname follows its minor version.
libgit2_dep = dependency('libgit2', version: '>=1.5')
libgit2_headers_dep = libgit2_dep.partial_dependency(compile_args: true, includes: true)
libgit2_version = libgit2_dep.version().split('.')
libgit2_soname = 'libgit2.so.@0@.@1@'.format(libgit2_version[0], libgit2_version[1])

git_lib = static_library('git',
  'binary.cpp',
  'checkouts.cpp',
  'command.cpp',
  'config.cpp',
  'connectivity.cpp',
  'denied_files.cpp',
  'directories.cpp',
  'file_kinds.cpp',
  'head_history.cpp',
  'index.cpp',
  'kept_objects.cpp',
  'layout.cpp',
  'libgit2.cpp',
  'lfs_pointers.cpp',
  'lost_objects.cpp',
  'merge_rule.cpp',
  'outcome.cpp',
  'queries.cpp',
  'ref_merge.cpp',
  'ref_stacks.cpp',
  'refs.cpp',
  'reftable.cpp',
  'replay.cpp',
  'repository.cpp',
  'settings.cpp',
  'side_files.cpp',
  'signing.cpp',
  'stashes.cpp',
  'tracked_paths.cpp',
  'tree_merge.cpp',
  'work_trees.cpp',
  cpp_args: '-DSTAGE_LIBGIT2_SONAME="@0@"'.format(libgit2_soname),
  dependencies: [control_dep, dependency('dl'), dependency('zlib'), libgit2_headers_dep],
)
git_dep = declare_dependency(link_with: git_lib, dependencies: [control_dep])
