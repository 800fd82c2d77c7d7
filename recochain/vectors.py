"""Relativistic kinematics on tuples of three numbers, for kernels."""

import math

import numpy as np

from recochain.jit import helper

Vector = tuple[float, float, float]


@helper
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@helper
def scaled(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@helper
def plus(a: Vector, b: Vector, factor: float = 1.0) -> Vector:
    """a + factor * b"""
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@helper
def energy_of(p: Vector, mass: float) -> float:
    return math.sqrt(mass * mass + dot(p, p))


@helper
def boosted(p: Vector, energy: float, beta: Vector) -> Vector:
    """The space part of a four-vector, once its frame is set moving with `beta`."""
    gamma = 1 / math.sqrt(1 - dot(beta, beta))
    return plus(p, beta, gamma * (gamma / (gamma + 1) * dot(beta, p) + energy))


@helper
def pair_momentum(total: float, first: float, second: float) -> float:
    """The momentum of two masses in their rest frame, where their energy is `total`."""
    squared = (total**2 - (first + second) ** 2) * (total**2 - (first - second) ** 2)
    return math.sqrt(max(squared, 0.0)) / (2 * total)


@helper
def turned(axis: Vector, cos_theta: float, phi: float) -> Vector:
    """The unit vector at a polar angle and an azimuth from the unit vector `axis`."""
    x, y, z = axis
    sign = math.copysign(1.0, z)
    a = -1 / (sign + z)
    first = (1 + sign * x * x * a, sign * x * y * a, -sign * x)
    second = (x * y * a, sign + y * y * a, -y)
    sin_theta = math.sqrt(max(1 - cos_theta**2, 0.0))
    sideways = plus(scaled(first, math.cos(phi)), second, math.sin(phi))
    return plus(scaled(axis, cos_theta), sideways, sin_theta)


@helper
def direction(u: float, v: float) -> Vector:
    """An isotropic unit vector from two uniform numbers."""
    return turned((0.0, 0.0, 1.0), 2 * u - 1, 2 * np.pi * v)
