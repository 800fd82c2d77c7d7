"""Physical constants in the library's units: cm, ns, GeV, tesla."""

LIGHT_SPEED = 29.9792458
# pT = CURVATURE * charge * field * radius
CURVATURE = 0.00299792458
FM2_PER_BARN = 100.0
PROTON_MASS = 0.93827208816
NEUTRON_MASS = 0.93956542052
ELECTRON_MASS = 0.00051099895
