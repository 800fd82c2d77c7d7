"""Physical constants in the library's units: cm, ns, GeV, tesla."""

LIGHT_SPEED = 29.9792458
ATOMIC_MASS_UNIT = 0.93149410242
# pT = CURVATURE * charge * field * radius
CURVATURE = 0.00299792458
