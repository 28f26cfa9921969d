# What verbs use to reach a stage. It needs no libfuse.
control_lib = static_library('control',
  'client.cpp',
  'editor.cpp',
  'glance.cpp',
  'layers.cpp',
  'mounts.cpp',
  'own_mounts.cpp',
  'patience.cpp',
  'protocol.cpp',
  'turn.cpp',
  'users.cpp',
  'watchers.cpp',
  'watchers_link.cpp',
  'watchers_protocol.cpp',
  dependencies: [home_dep, policy_dep, observe_dep],
)
control_dep = declare_dependency(link_with: control_lib, dependencies: [home_dep, policy_dep, observe_dep])
