"""Evidence that the kit bites: faulty schedulers, correct variants and mutants of the real one.

None of this is shipped. Run `python -m conformance.faults` from the repository's root.
"""
