layer_lib = static_library('layer',
  dependencies: [store_dep],
)
layer_dep = declare_dependency(link_with: layer_lib, dependencies: [store_dep])
