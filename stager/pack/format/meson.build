# Loaded on first use, so only its headers take part in the build.
libarchive_headers_dep = dependency('libarchive', version: '>=3.4').partial_dependency(compile_args: true, includes: true)

# It needs nothing of the stager, so that its fuzz target is quick to build.
pack_format_lib = static_library('pack_format',
  'archive_reader.cpp',
  'archive_writer.cpp',
  'git_objects.cpp',
  'libarchive.cpp',
  'lines.cpp',
  'observations.cpp',
  'reader.cpp',
  'view_checks.cpp',
  'views.cpp',
  cpp_args: '-DZLIB_CONST',
  dependencies: [base_dep, dependency('dl'), dependency('zlib'), libarchive_headers_dep],
)
pack_format_dep = declare_dependency(link_with: pack_format_lib, dependencies: [base_dep])
