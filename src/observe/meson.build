observe_lib = static_library('observe',
  dependencies: [store_dep],
)
observe_dep = declare_dependency(link_with: observe_lib, dependencies: [store_dep])
