"""The fields of `Track`."""

# The eleven inputs of the MPD paper, with their units. A missing measurement is NaN.
PAPER_INPUTS = {
    "p": "GeV/c",
    "n_hits": "",
    "dedx": "in the scale of the training file",
    "beta_tof": "",
    "beta_ecal": "",
    "e_over_p": "",
    "dca_x": "cm",
    "dca_z": "cm",
    "chi2_vertex": "",
    "phi": "rad",
    "eta": "",
}
ECAL_FIELDS = ("beta_ecal", "e_over_p")
NO_TRUTH = 0
# The PDG codes of the hadrons that have a band in dE/dx.
HADRONS = {"pion": 211, "kaon": 321, "proton": 2212, "deuteron": 1000010020}

DTYPES = dict.fromkeys((*PAPER_INPUTS, "chi2_fit"), "float32") | {
    "n_hits": "int16",
    "charge": "int16",
    "pdg": "int32",
    "weight": "float32",
    "from_generator": "bool",
    "conversion": "bool",
}
