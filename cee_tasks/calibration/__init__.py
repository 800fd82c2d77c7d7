"""Finds the eTOF's channel delays and dead channels in unlabelled digis."""
