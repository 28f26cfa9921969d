server_lib = static_library('server',
  'control_server.cpp',
  'daemon.cpp',
  'mount_point.cpp',
  'mounted_stage.cpp',
  'server.cpp',
  cpp_args: observation_flag,
  dependencies: [adapter_dep, fuse_dep],
)
server_dep = declare_dependency(link_with: server_lib, dependencies: [adapter_dep])
