policy_lib = static_library('policy',
  'glob_set.cpp',
  'guards.cpp',
  'kept_guards.cpp',
  'matcher.cpp',
  'path_automaton.cpp',
  'pattern.cpp',
  'rules.cpp',
  'sources.cpp',
  'suggestion.cpp',
  'tool_guards.cpp',
  dependencies: [store_dep],
)
policy_dep = declare_dependency(link_with: policy_lib, dependencies: [store_dep])
