"""What happens next, at the level `basic`: the probes, the state machine and the power cuts."""
