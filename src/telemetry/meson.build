# Loaded on first use, so only its headers take part in the build.
libcurl_headers_dep = dependency('libcurl', version: '>=7.85').partial_dependency(compile_args: true, includes: true)

telemetry_lib = static_library('telemetry',
  'collector.cpp',
  'encoding.cpp',
  'event_tail.cpp',
  'exporter.cpp',
  'libcurl.cpp',
  'log_file.cpp',
  'records.cpp',
  'reply.cpp',
  'sender.cpp',
  'settings.cpp',
  cpp_args: '-DSTAGE_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [observe_dep, policy_dep, dependency('dl'), dependency('zlib'), libcurl_headers_dep],
)
telemetry_dep = declare_dependency(link_with: telemetry_lib, dependencies: [observe_dep, policy_dep])
