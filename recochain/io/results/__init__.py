"""What the accumulators made, in an output file."""
