"""A fast simulation of CEE: from collisions to points on the eTOF."""
