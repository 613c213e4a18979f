"""Evidence for the level `basic`: a plain scheduler under every policy, and with planted faults."""
