"""Real servers, links and faults, for the tests and the benchmarks."""
