cli_sources += files('complete.cpp')
