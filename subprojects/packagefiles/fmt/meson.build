project('fmt', 'cpp', version: '9.1.0')

headers = include_directories('include', is_system: true)
fmt_dep = declare_dependency(
  link_with: static_library('fmt', 'src/format.cc', 'src/os.cc', include_directories: headers),
  include_directories: headers,
)
