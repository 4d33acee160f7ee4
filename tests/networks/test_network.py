import numpy as np
import torch

from rcnn.pipeline.boxes import decode
from rcnn.pipeline.detection.deciding import head_classifier
from rcnn.pipeline.networks.network import SIDE_UNIT, Network
from rcnn.pipeline.networks.whitening import CHANNELS

REGIONS = torch.tensor([[1.0, 2, 7, 5], [0, 0, 9, 6]])


def surveyed():
    torch.manual_seed(0)
    network = Network(3, 1, 4).requires_grad_(False)
    return network, network.survey(torch.randn(6, 9, CHANNELS))


def test_the_heads_classifier_gives_its_logits_from_its_vectors():
    network, scene = surveyed()
    vectors, logits, _ = network.judge(scene, REGIONS)
    layer = head_classifier({f"network.{k}": v.numpy() for k, v in network.state_dict().items()})
    np.testing.assert_allclose(vectors.numpy() @ layer[:, :-1].T + layer[:, -1], logits, atol=1e-5)


def test_what_is_seen_at_a_side_moves_that_side_alone():
    network, _ = surveyed()
    for layer in network.refine, network.side, network.move:
        layer.weight[:] = layer.bias[:] = 0
    network.side.weight[0, 0] = network.move.weight[0, 0] = 1  # the outermost bin's first channel
    box = torch.tensor([[10.0, 10, 30, 30]])  # its outermost bins span 6 to 13, and 27 to 34
    scene = network.survey(torch.zeros(40, 40, CHANNELS))
    beyond = np.s_[15:25, 5:14], np.s_[5:14, 15:25], np.s_[15:25, 26:35], np.s_[26:35, 15:25]
    for side, cells in enumerate(beyond):
        local = torch.zeros_like(scene.local)
        local[cells] = 0.5
        offsets = network.judge(scene._replace(local=local), box).offsets.numpy()
        outwards = (decode(box.numpy(), offsets) - box.numpy())[0] * [-1, -1, 1, 1] / 20
        assert outwards[side] > SIDE_UNIT / 10
        assert np.abs(np.delete(outwards, side)).max() < outwards[side] / 4
