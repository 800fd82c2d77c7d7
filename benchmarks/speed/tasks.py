"""Each installed task, and the chain of `cee-digi` beside the same work in C++."""

import subprocess
from functools import partial

from recochain import load_chain, plugins
from speed.peers import cpp_programs, require_same_physics
from speed.steering import events_in, in_memory, script_of, steered
from speed.timing import Case, Peer

TITLE = "Tasks"
NOTE = (
    "The input is in events. CLI and Script go from file to file, and Embedded is "
    "`Chain.process`. The tasks that run a model are under Models. The C++ loop over "
    "TClonesArrays by default reads every leaf and writes zlib-1; tuned, it reads only the leaves "
    "that it needs, and writes zstd-1 in large baskets."
)
WITH_MODELS = ("CentralityEstimator", "ElectronPID")
# Data in memory cannot name its frame or its detector, which these need.
FROM_FILES_ONLY = ("BoostToTarget", "Decays", "BarrelResponse")
EVENT_TASK = """from recochain import Chain, EventTask, reads
class Touch(EventTask):
    hits: str = reads("ETofHit", "time")
    def exec(self, event):
        event[self.hits]["time"]
chain = Chain([Touch()])
"""


def of_script(inputs, text, source, collection, size, embedded=True):
    chain, case = steered(inputs, text, source)
    case.amount = events_in(source)
    if embedded:
        case.embedded = partial(chain.process, in_memory(source, collection, size))
    return case


def task(inputs, name, size):
    file, collection = {
        "Coalescence": (inputs.nucleons, "Particle"),
        "BoostToTarget": (inputs.nucleons, "Particle"),
        "BoostToCollider": (inputs.fragments, "Particle"),
        "Transport": (inputs.fragments, "Particle"),
        "PhaseSpaceBinner": (inputs.points, "Particle"),
        "Digitizer": (inputs.points, "ETofPoint"),
        "HitBuilder": (inputs.more_hits, "ETofDigi"),
        "StripArrayBuilder": (inputs.hits, "ETofHit"),
        "CentralityClassifier": (inputs.multiplicities, "events"),
        "Deuterons": (inputs.hadrons, "Particle"),
        "Decays": (inputs.hadrons, "Particle"),
        "BarrelResponse": (inputs.flights, "Flight"),
        "CutBasedPID": (inputs.tracks, "Track"),
    }[name]
    parameters = {}
    if name == "CentralityClassifier":
        parameters = {"classes": str(inputs.classes()), "observable": "events.tracks"}
    elif name == "HitBuilder":
        parameters = {"calibration": "simulated"}
    text = script_of(plugins.load(plugins.registered("tasks")[name]), **parameters)
    return of_script(inputs, text, file(size), collection, size, name not in FROM_FILES_ONLY)


def event_task(inputs, size):
    return of_script(inputs, EVENT_TASK, inputs.more_hits(size), "ETofHit", size)


def digi(inputs, size):
    source, build, chain = (
        inputs.fairroot(size),
        cpp_programs(inputs.folder),
        load_chain("cee-digi"),
    )
    ours, theirs = inputs.scratch / "out.root", inputs.scratch / "cpp.root"

    def command(mode):
        return [build / "digitize", source, theirs, build / "wall.txt", mode]

    def file_to_file(mode):
        return float(subprocess.check_output(command(mode)))

    return Case(
        chain.run(source).events_read,
        cli=["run", "cee-digi", source, "-o", ours, "--overwrite"],
        script=partial(chain.run, source, ours, overwrite=True),
        embedded=partial(chain.process, in_memory(source, "ETofPoint", size)),
        peers=[
            Peer("C++ default", "script", seconds=partial(file_to_file, "default")),
            Peer("tuned", "script", seconds=partial(file_to_file, "tuned")),
            Peer("its process", "cli", command=command("tuned")),
        ],
        # The small input has too few hits to tell.
        check=partial(require_same_physics, ours, theirs) if size else None,
    )


def rows(inputs):
    names = [name for name in plugins.registered("tasks") if name not in WITH_MODELS]
    return {
        "`cee-digi`": partial(digi, inputs),
        **{f"`{name}`": partial(task, inputs, name) for name in names},
        "A trivial `EventTask`": partial(event_task, inputs),
    }
