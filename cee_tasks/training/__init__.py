"""Training of centrality models."""

from recochain.extras import require_extra

require_extra("train", "training")
