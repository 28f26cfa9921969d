policy_lib = static_library('policy',
  dependencies: [base_dep],
)
policy_dep = declare_dependency(link_with: policy_lib, dependencies: [base_dep])
