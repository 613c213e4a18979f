"""The conformance kit: plays the world against a scheduler and checks it against the model."""
