"""The model test: a native directory is the model of a view."""
