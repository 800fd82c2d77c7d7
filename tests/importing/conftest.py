import gzip
from pathlib import Path

import pytest

from mpd_tasks import ElectronPID
from support import FIXTURES


@pytest.fixture
def weights():
    """Unpacks a weight file, with the first of each text in `edits` replaced."""

    def unpack(name, edits=None):
        text = gzip.decompress((FIXTURES / "tmva" / f"{name}.xml.gz").read_bytes()).decode()
        for old, new in (edits or {}).items():
            assert old in text
            text = text.replace(old, new, 1)
        Path(f"{name}.xml").write_text(text)
        return f"{name}.xml"

    return unpack


@pytest.fixture
def scored():
    return lambda tracks: ElectronPID(model="m.onnx", threshold=0).predict(tracks)["score"]
