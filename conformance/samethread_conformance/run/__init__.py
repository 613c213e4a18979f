"""The scheduler under test, and the suite, at the level `basic`."""
