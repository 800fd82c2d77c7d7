"""What the training of every model shares."""

from recochain.extras import require_extra

require_extra("train", "training")
