"""The commands that simulate, train, evaluate, fit and merge."""

from dataclasses import replace
from functools import partial
from itertools import count

from eid_tmva_fits import Fit, Study
from eid_tmva_settings import CHOSEN, mlp

from cee_tasks import calibrate_cee, simulate_cee, train_centrality
from mpd_tasks import simulate_mpd, train_eid
from recochain import centrality_classes, evaluate, merge
from speed.inputs import EXAMPLES, SEED, read
from speed.peers import urqmd_seconds
from speed.steering import events_in
from speed.timing import Case, Peer

EPOCHS = 5
_SEEDS = count(SEED)
TITLE = "Commands"
NOTE = (
    "The input is in events, or in tracks for `eid`. Script is the command's function. "
    f"Networks train for {EPOCHS} epochs, ours and TMVA's. Our times include reading, testing and "
    "writing; those of TMVA and UrQMD are of the fits or the collisions alone. `simulate cee` "
    "makes Au+Au at 0.8 AGeV, and UrQMD runs as a cascade. `hadd` copies baskets unread."
)
TMVA_SETTINGS = {
    "smooth": replace(CHOSEN["TMVA MLP"], options=mlp("32", "sigmoid", 0.4, 0.07, EPOCHS)[1]),
    "bdt": CHOSEN["TMVA BDT"],
}


def both(amount, command, function, output, peers=(), **options):
    """A command and its function, which have the same options."""
    flags = [x for name, value in options.items() for x in (f"--{name.replace('_', '-')}", value)]
    return Case(
        amount,
        cli=[*command, *flags, "-o", output, "--overwrite"],
        script=partial(function, output=output, overwrite=True, **options),
        peers=peers,
    )


def cee_simulation(inputs, size):
    events, energy, b_max = [8, 60][size], 0.8, 14
    urqmd = partial(urqmd_seconds, (197, 79), energy, b_max, events, inputs.scratch / "urqmd.txt")
    return both(
        events,
        ["simulate", "cee", "-n", events, "--system", "Au+Au", "--b-range", f"0:{b_max}"],
        partial(simulate_cee, n_events=events, projectile="Au", target="Au", b_range=(0, b_max)),
        inputs.scratch / "out.root",
        [Peer("UrQMD", "script", seconds=urqmd)],
        beam_energy=energy,
        seed=SEED,
    )


def mpd_simulation(inputs, size):
    events, output = [1, 3][size], inputs.scratch / "out.root"
    function = partial(simulate_mpd, n_events=events, b_range=(9, 9))
    command = ["simulate", "mpd", "-n", events, "--b-range", "9:9"]
    return both(events, command, function, output, seed=SEED)


def mpd_response(inputs, size):
    (events, reuse), file = [(20, 1), (70, 15)][size], EXAMPLES / "bibi_urqmd.root"
    command = ["simulate", "mpd", "-n", events, "--input", file]
    function, output = partial(simulate_mpd, n_events=events, inputs=file), "out.root"
    return both(events * reuse, command, function, inputs.scratch / output, seed=SEED, reuse=reuse)


def centrality_training(inputs, size):
    source, output = inputs.points(size), inputs.scratch / "out.onnx"
    command, function = ["train", "centrality", source], partial(train_centrality, source)
    return both(events_in(source), command, function, output, epochs=EPOCHS)


def tracks_in(path):
    return len(read(path, "Track")["Track"])


def eid_training(inputs, kind, size):
    source = inputs.enriched(size)
    study = Study(source, inputs.scratch / f"study_{size}")
    fits = [Fit(study, TMVA_SETTINGS[kind], i) for i in range(len(study.rows["train"]))]
    return both(
        tracks_in(source),
        ["train", "eid", source],
        partial(train_eid, source),
        inputs.scratch / "out.onnx",
        [Peer("TMVA", "script", seconds=lambda: sum(fit.fit_anew() for fit in fits))],
        kind=kind,
        **({} if kind == "bdt" else {"epochs": EPOCHS}),
    )


def evaluation(inputs, model, file, amount, size):
    source = file(size)
    command, function = ["evaluate", model, "--on", source], partial(evaluate, [model], source)
    return both(amount(source), command, function, inputs.scratch / "report")


def classes(inputs, size, **options):
    source = inputs.multiplicities(size)
    command, function = ["classes", source], partial(centrality_classes, source)
    output = inputs.scratch / "report"
    case = both(events_in(source), command, function, output, observable="tracks", **options)
    # A process remembers the Glauber events of a seed, so each try needs its own.
    script = case.script
    case.script = lambda: script(seed=next(_SEEDS))
    return case


def calibration(inputs, size):
    source = inputs.more_hits(size)
    command, function = ["calibrate", "cee", source], partial(calibrate_cee, source)
    return both(events_in(source), command, function, inputs.scratch / "out.par")


def merging(inputs, size):
    files = sorted(inputs.shards(size).iterdir())
    hadd = Peer("hadd", "cli", command=["hadd", "-fk", inputs.scratch / "hadd.root", *files])
    command, function = ["merge", *files], partial(merge, files)
    return both(sum(map(events_in, files)), command, function, inputs.scratch / "out.root", [hadd])


def rows(inputs):
    system = {"system": "Au+Au", "sqrt_snn": 7.7}
    return {
        "`simulate cee`": partial(cee_simulation, inputs),
        "`simulate mpd`, b = 9 fm": partial(mpd_simulation, inputs),
        "`simulate mpd --input`": partial(mpd_response, inputs),
        "`train centrality`": partial(centrality_training, inputs),
        "`train eid`": partial(eid_training, inputs, "smooth"),
        "`train eid --kind bdt`": partial(eid_training, inputs, "bdt"),
        "`evaluate`, centrality": partial(
            evaluation, inputs, "cee-uu-500", inputs.points, events_in
        ),
        "`evaluate`, eid": partial(evaluation, inputs, "mpd-bibi-9.2", inputs.enriched, tracks_in),
        "`classes`, slice": partial(classes, inputs, method="slice"),
        "`classes`, glauber": partial(classes, inputs, method="glauber", **system),
        "`classes`, gamma": partial(classes, inputs, method="gamma"),
        "`calibrate cee`": partial(calibration, inputs),
        "`merge`, 2 / 16 files": partial(merging, inputs),
    }
