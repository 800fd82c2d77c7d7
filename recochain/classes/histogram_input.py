"""Reads the spectrum from a histogram, summed over the files."""

from typing import Any

import numpy as np

from recochain import limits
from recochain.classes.options import ClassOptions
from recochain.classes.spectrum import Spectrum, suits_integers
from recochain.errors import InputError, choices
from recochain.io.event_file import reading
from recochain.io.inputs import Input, expand
from recochain.io.root.tree_file import open_root


def read_histogram(inputs: Any, name: str, options: ClassOptions) -> Spectrum:
    files = expand(inputs)
    if not files:
        raise InputError("there are no input files; name at least one")
    edges, contents = _read(files[0], name)
    for file in files[1:]:
        other_edges, more = _read(file, name)
        if not np.array_equal(edges, other_edges):
            raise InputError(
                f"{name} has other bins in {file.name} than in {files[0].name}; give files whose "
                "histograms can be added"
            )
        contents += more
    counts, variances = contents
    if not np.isfinite(contents).all() or (contents < 0).any():
        raise InputError(f"{name} has negative or NaN bins; give a histogram of event counts")
    if not counts[1:-1].any():
        raise InputError(f"{name} is empty between its limits; check the job that filled it")
    integer = suits_integers(edges) and not options.continuous
    return Spectrum(name, edges, counts, variances, integer, options.falling)


def _read(given: Input, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The edges, and the counts above their variances."""
    with reading(given.name), open_root(given.file) as file:
        kinds = file.classnames(cycle=False)
        kind = kinds.get(name.partition(";")[0])
        if kind is None:
            known = [key for key, found in kinds.items() if found.startswith("TH1")]
            remedy = choices(name, known) if known else "for a tree, give --observable"
            raise InputError(f"{given.name} has no histogram '{name}'; {remedy}")
        if not kind.startswith("TH1"):
            raise InputError(
                f"{name} in {given.name} is a {kind}; name a one-dimensional histogram of the "
                "observable, or give --observable for a tree"
            )
        if file.key(name).data_uncompressed_bytes > limits.HISTOGRAM_BYTES:
            raise InputError(
                f"{name} in {given.name} is over {limits.in_megabytes(limits.HISTOGRAM_BYTES)}; "
                "give it fewer bins"
            )
        found = file[name]
        # ROOT computes uniform edges, so whole numbers can come back with a rounding error.
        edges = found.axis().edges()
        halves = np.round(2 * edges) / 2
        edges = halves if np.allclose(edges, halves, rtol=1e-12, atol=1e-12) else edges
        return edges, np.array([found.values(flow=True), found.variances(flow=True)], float)
