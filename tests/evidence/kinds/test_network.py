import numpy as np

from casmi_eval.evidence.kinds.fingerprint.network import Batch, predict_logits, train_network
from casmi_eval.support.draws import Draws


def examples(count, rng):
    """Three of twelve features are on. The bits need the hidden layers: one is an exclusive or."""
    features = np.array([rng.choice(12, 3, replace=False) for _ in range(count)], np.int32)
    has = (features[:, :, None] == np.arange(3)).any(1)
    bits = np.column_stack([has[:, 0], has[:, 1] ^ has[:, 2]]).astype(np.uint8)
    return (np.arange(0, 3 * count + 1, 3), features.ravel(), np.ones(3 * count, np.float32)), bits


def trained(seed):
    rng = np.random.default_rng(seed)
    batches = (Batch(*examples(64, rng), np.arange(64)) for _ in range(150))
    return train_network(batches, 150, np.arange(12), 256, np.arange(2), np.array([0.25, 0.4]), Draws(seed))


def test_learns_its_bits_and_repeats_exactly():
    inputs, bits = examples(200, np.random.default_rng(9))
    logits = predict_logits(inputs, trained(0))
    assert ((logits > 0) == bits).mean() > 0.99
    assert np.array_equal(logits, predict_logits(inputs, trained(0)))
