"""The subcommand `simulate mpd`."""

from typing import Annotated

from typer import Option

import mpd_tasks
from recochain.cli import options, simulate


@simulate.with_shared_options
def simulate_mpd(
    shared: simulate.SharedOptions,
    reuse: Annotated[
        int, Option(metavar="K", help="Use each collision K times, with fresh decays and response.")
    ] = 1,
    no_enhance: Annotated[
        bool, Option("--no-enhance", help="No extra fast electrons: all weights are 1.")
    ] = False,
    enrich: Annotated[
        bool, Option("--enrich", help="For training: many electrons and electron-like hadrons.")
    ] = False,
    system: Annotated[str | None, Option(help="UrQMD: such as Au+Au. Bi+Bi by default.")] = None,
    sqrt_snn: Annotated[
        float | None, Option(metavar="GEV", help="UrQMD: energy of a nucleon pair; 9.2 by default.")
    ] = None,
    beam_energy: options.BeamEnergy = None,
) -> None:
    """Simulate collisions, by default Bi+Bi at 9.2 GeV, up to tracks in the TPC, TOF and ECal."""
    generator = simulate.nuclei(system) | {"sqrt_snn": sqrt_snn}
    arguments = shared.arguments(generator, beam_energy=beam_energy)
    print(mpd_tasks.simulate_mpd(reuse=reuse, enhance=not no_enhance, enrich=enrich, **arguments))
