"""Models that were trained on recochain's own simulation."""
