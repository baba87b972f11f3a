"""Times radonfit beside its peers. Run it with ``scripts/benchmark``."""
