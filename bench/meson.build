# The benchmark compiles these itself. They are listed so that they are linted.
executable('floor', 'floor.cpp', dependencies: dependency('fuse3'), build_by_default: false)
shared_module('lock-times', 'lock_times.cpp', build_by_default: false)
