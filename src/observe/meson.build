fs = import('fs')
page_script = ''
foreach name : ['elements.js', 'place.js', 'map.js', 'changes.js', 'timeline.js', 'sections.js']
  page_script += fs.read('page' / name)
endforeach
configure_file(
  input: 'page/files.h.in',
  output: 'page_files.h',
  configuration: {'FRAME': fs.read('page/frame.html'), 'STYLE': fs.read('page/style.css'), 'SCRIPT': page_script},
)

observe_lib = static_library('observe',
  'accounts.cpp',
  'batch.cpp',
  'callers.cpp',
  'counters.cpp',
  'digest.cpp',
  'exports.cpp',
  'fold.cpp',
  'html.cpp',
  'path_table.cpp',
  'queries.cpp',
  'recorder.cpp',
  'report.cpp',
  'rows.cpp',
  'run_processes.cpp',
  'saver.cpp',
  'signals.cpp',
  'table.cpp',
  'totals.cpp',
  dependencies: [store_dep],
)
observe_dep = declare_dependency(link_with: observe_lib, dependencies: [store_dep])
