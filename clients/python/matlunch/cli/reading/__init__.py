"""Reads a file or a pipe as blocks of numbers. docs/files.md states the rules."""
