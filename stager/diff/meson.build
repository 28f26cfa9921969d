# Loading the shared library would add to the start of every command.
crypto_dep = dependency('libcrypto', static: true)

diff_lib = static_library('diff',
  'archive.cpp',
  'commit_log.cpp',
  'conversion.cpp',
  'deltas.cpp',
  'hunks.cpp',
  'patch.cpp',
  'patch_stat.cpp',
  'patch_text.cpp',
  'renames.cpp',
  'sha256.cpp',
  'two_stages.cpp',
  'word_diff.cpp',
  dependencies: [changes_dep, crypto_dep, libgit2_headers_dep],
)
diff_dep = declare_dependency(link_with: diff_lib, dependencies: [changes_dep])
