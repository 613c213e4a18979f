"""Every speed figure of the project. docs/performance.md has the method and the results."""
