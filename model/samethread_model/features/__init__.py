"""One file per feature. Each is a subclass of the core rules that overrides what it amends."""
