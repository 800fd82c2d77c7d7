"""Any flat wall of strips that are read out at both ends: description, response and hits."""
