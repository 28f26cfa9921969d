stager_sources += files(
)
