"""IS-MIL and MILES. `alternation` holds the outer loop of the IS-MIL paper."""
