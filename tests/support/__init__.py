"""Shared by the end-to-end tests, the benchmarks and the claims."""
