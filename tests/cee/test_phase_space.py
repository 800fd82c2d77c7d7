import numpy as np
import pytest

from cee_tasks import PhaseSpaceBinner
from recochain import ConfigurationError, InputError
from recochain.nuclei import mass_and_charge
from support import UU, collect, write_tree

PROTON, URANIUM = 0.938272, 221.69587
BEAM_RAPIDITY = 0.9915


def images(particles, header=None, **options):
    """Particles are (pdg, mass, y0, pT / m, primary)."""
    pdg, mass, y0, pt_over_m, primary = map(np.array, zip(*particles, strict=True))
    pt = mass * pt_over_m
    pz = np.hypot(mass, pt) * np.sinh(y0 * BEAM_RAPIDITY)
    columns = {"pdg": pdg, "px": 0.6 * pt, "py": -0.8 * pt, "pz": pz, "primary": primary}
    write_tree(
        "in.root", {"Particle": {k: [v.tolist()] for k, v in columns.items()}, **(header or {})}
    )
    image = collect([PhaseSpaceBinner(**options)], "in.root")["PhaseSpace"]["image"][0]
    return {(int(i), int(j)): int(image[i, j]) for i, j in np.argwhere(image)}


PARTICLES = [
    (2212, PROTON, 1.0, 0.02, True),
    (1000922380, URANIUM, 1.0, 0.02, True),
    (1000600900, 84.2, 1.0, 0.02, True),
    (-211, 0.13957, 0.46, 1.02, True),
    (2112, 0.93957, 1.0, 0.02, True),
    (22, 0.001, 1.0, 0.02, True),
    (2212, PROTON, 1.0, 0.02, False),
    (2212, PROTON, 1.6, 0.02, True),
    (2212, PROTON, 0.9, 1.6, True),
]


def test_charged_primaries_land_in_their_bins():
    assert images(PARTICLES, beam_energy=0.5) == {(22, 0): 3, (14, 20): 1}
    assert images(PARTICLES, beam_energy=0.5, acceptance="forward") == {(22, 0): 3}


def test_the_beam_energy_comes_from_the_file_or_the_user_and_never_disagrees():
    header = {"Event_beam_energy": [0.5]}
    assert images(PARTICLES, header) == images(PARTICLES, beam_energy=0.5)
    with pytest.raises(InputError, match=r"the file says 0\.5"):
        images(PARTICLES, header, beam_energy=1.0)
    with pytest.raises(ConfigurationError, match="needs the beam energy"):
        images(PARTICLES)


def test_every_fragment_of_real_events_is_binned():
    events = collect([PhaseSpaceBinner(beam_energy=0.5)], UU, keep=["PhaseSpace", "Particle"])
    assert events["PhaseSpace"]["image"].sum() == pytest.approx(len(events["Particle"]), rel=0.01)


@pytest.mark.parametrize(
    ("code", "mass", "charge", "tolerance"),
    [
        (1000010020, 1.875613, 1, 1e-6),
        (1000020040, 3.727379, 2, 1e-6),
        (-1000020030, 2.808392, -2, 1e-6),
        (1000922381, URANIUM, 92, 1e-5),
        (1010010030, 2.99131, 1, 1e-4),
        (1000000040, 4 * 0.939565, 0, 1e-5),
        (1000010010, PROTON, 1, 1e-6),
    ],
)
def test_nuclei_have_their_published_masses(code, mass, charge, tolerance):
    assert mass_and_charge(code) == (pytest.approx(mass, rel=tolerance), charge)


def test_a_code_that_is_no_particle_is_refused():
    with pytest.raises(InputError, match="PDG code"):
        mass_and_charge(1000090040)
