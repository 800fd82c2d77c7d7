"""Runs the fits that a method needs, and settles how many events the cross-section holds."""

from dataclasses import dataclass

import numpy as np

from recochain.classes.findings import Findings
from recochain.classes.fit import GOOD_CHI2_NDF, Fit, fit_model
from recochain.classes.models import GammaModel, GlauberModel
from recochain.classes.options import ClassOptions
from recochain.classes.spectrum import Spectrum
from recochain.classes.system import System
from recochain.errors import ConfigurationError, InputError

EVENT_COUNT, GLAUBER_FIT = "event count", "glauber fit"
# Triggers lose peripheral events, so by default only this central share of the sample is fitted.
_FITTED_SHARE = 0.7
# The Glauber fit cannot tell a smaller loss from its own error.
_SMALLEST_LOSS = 0.05


@dataclass(frozen=True)
class Normalised:
    """`total` events make the whole cross-section, and `origin` says how that is known."""

    total: float
    origin: str
    fit: Fit | None


def normalise(
    spectrum: Spectrum, system: System, options: ClassOptions, findings: Findings
) -> Normalised:
    total, origin = stated_total(spectrum, options)
    limits = _fit_range(spectrum, options, origin)
    # In a falling observable the peripheral events pile up in one peak, whose size no fit can tell.
    is_open = origin == EVENT_COUNT and not spectrum.falling
    fit = None
    if options.method == "glauber":
        assert system.collisions is not None
        model = GlauberModel(spectrum, system.collisions)
        fit = fit_model(model, spectrum, limits, None if is_open else total)
        _warn_of_error(fit, findings)
    elif is_open and system.collisions is not None:
        fit = _fit_showing_loss(
            GlauberModel(spectrum, system.collisions), spectrum, limits, findings
        )
    elif origin == EVENT_COUNT:
        findings.warn(
            "the events are taken as the whole cross-section; if peripheral ones were lost, give "
            f"{'--system, ' * is_open}--efficiency or --anchor"
        )
    if fit and is_open:
        total, origin = fit.total, GLAUBER_FIT
    if options.method == "gamma":
        # Its total cannot be fitted: rescaling it only rescales the coefficients.
        fit = fit_model(GammaModel(spectrum, system), spectrum, limits, total)
    if fit:
        _judge(fit, findings)
    if origin != EVENT_COUNT and spectrum.events > (1 + _SMALLEST_LOSS) * total:
        findings.warn(
            f"by the {origin}, the sample has {spectrum.events / total - 1:.0%} more events than "
            "the cross-section; they are taken as background among the peripheral ones"
        )
    return Normalised(total, origin, fit)


def stated_total(spectrum: Spectrum, options: ClassOptions) -> tuple[float, str]:
    if options.efficiency:
        return spectrum.events / options.efficiency, "efficiency"
    if options.anchor is None:
        return spectrum.events, EVENT_COUNT
    value, percentile = options.anchor
    events = np.interp(value, spectrum.edges, spectrum.more_central(), left=0, right=0)
    if not events:
        raise ConfigurationError(
            f"the anchor {value:g} is outside the values of {spectrum.name}; give it as "
            "VALUE:PERCENTILE"
        )
    return float(100 * events / percentile), "anchor"


def _fit_range(spectrum: Spectrum, options: ClassOptions, origin: str) -> tuple[float, float]:
    """By default it ends at the anchor, where the user has said that the data are complete."""
    end = options.anchor[0] if options.anchor else spectrum.value_at(_FITTED_SHARE)
    if spectrum.falling:
        default = -np.inf, np.inf if origin == EVENT_COUNT else end
    else:
        default = end, np.inf
    low, high = options.fit_range
    return default[0] if low is None else low, default[1] if high is None else high


def _fit_showing_loss(
    model: GlauberModel, spectrum: Spectrum, limits: tuple[float, float], findings: Findings
) -> Fit | None:
    """The Glauber fit, if it shows that the sample is not the whole cross-section."""
    try:
        fit = fit_model(model, spectrum, limits, None)
    except InputError as error:
        failure: str | None = str(error).partition(";")[0]
    else:
        failure = fit.failure
    if failure:
        findings.warn(
            f"the events are taken as the whole cross-section, unchecked, since {failure}; make "
            f"sure that {spectrum.name} is monotonic in b, and give --efficiency or --anchor if "
            "peripheral events were lost"
        )
        return None
    _warn_of_error(fit, findings)
    loss = abs(np.log(spectrum.events / fit.total))
    return fit if loss > max(_SMALLEST_LOSS, 3 * fit.total_error) else None


def _warn_of_error(fit: Fit, findings: Findings) -> None:
    if fit.total_error > _SMALLEST_LOSS:
        findings.warn(
            f"the Glauber fit tells the share of lost events only within {fit.total_error:.0%}; "
            "give more events, --efficiency or --anchor"
        )


def _judge(fit: Fit, findings: Findings) -> None:
    if fit.failure:
        findings.refuse(
            fit.failure,
            "check --system and --falling, and keep --fit-range clear of losses and pile-up",
        )
    elif fit.chi2_ndf > GOOD_CHI2_NDF:
        findings.warn(f"the {fit.name} fit is imperfect: {fit.quality}; see its plot")
