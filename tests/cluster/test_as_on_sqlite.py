"""End-to-end tests that hold for any store. Here the fixtures give each daemon PostgreSQL."""
from e2e.test_operations import *  # noqa: F401, F403
