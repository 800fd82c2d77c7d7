"""Made-up events in the generators' text formats."""

import gzip

import numpy as np

PARTICLES = 730
BLOCK = 10
F14_HEADER = """UQMD   version:       30400   1000  30400  output_file  14
projectile:  (mass, char)  238  92   target:  (mass, char)  238  92
transformation betas (NN,lab,pro)     0.0000000  0.4587000 -0.4587000
impact_parameter_real/min/max(fm):    3.50  0.00 14.00  total_cross_section(mbarn):    6157.52
equation_of_state:    0  E_lab(GeV/u): 0.5000E+00  sqrt(s)(GeV): 0.2111E+01
event#         1 random seed:       28085 (fixed)  total_time(fm/c):      200
"""


def text_formats():
    """Each format's first lines, and a function for the text of event n."""
    rng = np.random.default_rng(41)

    def rows(width, style, before="", after=""):
        values = abs(rng.normal(size=(PARTICLES, width)))
        return "".join(
            f"{before}{''.join(format(v, style) for v in row)}{after}\n" for row in values
        )

    def f14(n):
        options = "op" + "  0  " * 15 + "\n"
        block = rows(9, "16.8E", after="          1  1  1     1546    1   0")
        return f"{F14_HEADER}{options * 10}pvec: r0\n{PARTICLES} 200\n 9 3 0 0 0 0 0 0\n{block}"

    def oscar(n):
        block = rows(9, " .9g", after=" 2212 7 1")
        end = "end 0 impact   3.500 scattering_projectile_target yes"
        return f"# event {n} out {PARTICLES}\n{block}# event {n} {end}\n"

    columns = "t x y z mass p0 px py pz pdg ID charge"
    return {
        "urqmd.f14": ("", f14),
        "urqmd.f14.gz": ("", f14),
        "smash.oscar": (f"#!OSCAR2013 particle_lists {columns}\n", oscar),
        "osc1997a.dat": (
            "OSC1997A\nfinal_id_p_x\nUrQMD 3.4 (238, 92)+(238, 92) lab 0.5 1\n",
            lambda n: f"{n} {PARTICLES} 3.5 0\n" + rows(9, "14.6E", before="1 2212"),
        ),
        "table.txt": (
            "event b A Z px py pz\n",
            lambda n: rows(3, " .6f", before=f"@{n:02} 3.5 4 2"),
        ),
    }


def write_text(path, name, events):
    """One block of events is repeated, as formatting them is slower than reading them."""
    head, event = text_formats()[name]
    block = "".join(map(event, range(BLOCK)))
    # A table's event numbers must not recur.
    text = head + "".join(block.replace("@", str(n)) for n in range(events // BLOCK))
    path.write_bytes(gzip.compress(text.encode(), 6) if name.endswith(".gz") else text.encode())
