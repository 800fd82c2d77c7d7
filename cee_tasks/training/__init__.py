"""Training of centrality models."""

import recochain.training  # noqa: F401  (says how to install the extra, when it is missing)
