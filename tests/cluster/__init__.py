"""Several daemons on one PostgreSQL, behind HAProxy."""
