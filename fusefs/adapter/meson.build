observation_flag = '-DSTAGE_OBSERVATION=@0@'.format(get_option('observation'))
adapter_lib = static_library('adapter',
  'attribute_operations.cpp',
  'connection.cpp',
  'file_operations.cpp',
  'gate.cpp',
  'invalidator.cpp',
  'levers.cpp',
  'name_operations.cpp',
  'operations.cpp',
  'questions.cpp',
  'replies.cpp',
  'view.cpp',
  'workers.cpp',
  cpp_args: observation_flag,
  dependencies: [control_dep, fuse_dep],
)
adapter_dep = declare_dependency(link_with: adapter_lib, dependencies: [control_dep])
