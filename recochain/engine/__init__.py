"""Plans a chain, runs it on chunks, and reports on the run."""
