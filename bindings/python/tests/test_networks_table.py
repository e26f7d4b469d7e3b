"""The table of docs/detect.md and its tests have the same rows."""

import test_networks_formulas
import test_networks_torchvision
import test_networks_transformers
import test_networks_ultralytics
from networks_support import read_table


def test_every_row_has_a_test():
    tested = {
        *test_networks_formulas.DETECTORS,
        *test_networks_formulas.HEAT_MAPS,
        *test_networks_torchvision.SCENES,
        *test_networks_transformers.SCENES,
        *(row for row, _network, _form in test_networks_ultralytics.CASES),
    }
    assert tested == set(read_table())
