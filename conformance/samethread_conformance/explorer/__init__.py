"""Play the world in a browser, against the model.

frames    The model's state after each step, as the kit's judge finds it.
choices   The reactions that the rules allow a scheduler.
reasons   Which rule allows or demands each thing that it did.
offers    The events that the reader can choose from.
play      A trace, and a place in it.
screen    All of that as data for the page in `static`.
server    The page and its requests, on loopback.
"""
