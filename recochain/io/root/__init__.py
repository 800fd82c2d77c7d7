"""ROOT files, whose branches and fields are read as leaves."""
