# Loaded on first use, so only its headers take part in the build. Its soname follows its minor version.
libgit2_dep = dependency('libgit2', version: '>=1.5')
libgit2_version = libgit2_dep.version().split('.')
libgit2_soname = 'libgit2.so.@0@.@1@'.format(libgit2_version[0], libgit2_version[1])

stager_sources = files(
  'archive.cpp',
  'changes.cpp',
  'classifier.cpp',
  'compare.cpp',
  'deltas.cpp',
  'denied_files.cpp',
  'hard_links.cpp',
  'hunks.cpp',
  'ignore_file.cpp',
  'inode_search.cpp',
  'libgit2.cpp',
  'patch.cpp',
  'patch_stat.cpp',
  'patch_text.cpp',
  'renames.cpp',
  'selection.cpp',
  'summary.cpp',
  'work_trees.cpp',
)
subdir('apply')
subdir('history')

stager_lib = static_library('stager', stager_sources,
  cpp_args: '-DSTAGE_LIBGIT2_SONAME="@0@"'.format(libgit2_soname),
  dependencies: [control_dep, dependency('dl'), libgit2_dep.partial_dependency(compile_args: true, includes: true)],
)
stager_dep = declare_dependency(link_with: stager_lib, dependencies: control_dep)
