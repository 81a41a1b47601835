"""The import paths that existing rocprofiler-sdk tests use."""
