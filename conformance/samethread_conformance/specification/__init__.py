"""The model, for people to read: the page docs/specification.md and `samethread-spec rules`."""
