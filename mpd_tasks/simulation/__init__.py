"""A fast simulation of MPD: decays, conversions and the response of TPC, TOF and ECal."""
