"""Benchmarks. Every comparison is made within one run; docs/performance.md gives the method."""
