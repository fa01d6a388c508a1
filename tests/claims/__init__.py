"""The claims of the two talks, put to a live daemon. docs/claims.md discusses the results."""
