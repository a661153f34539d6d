import cv2
import numpy as np
import pytest

from linelens.sdk import Quality, QualityLimits, resize


def noisy(picture, sigma, seed=0):
    noise = np.random.default_rng(seed).normal(0, sigma, picture.shape)
    return (picture + noise).clip(0, 255).astype(np.uint8)


def flat(level, height=240, width=320):
    return np.full((height, width, 3), level, np.uint8)


PART = noisy(cv2.rectangle(flat(150), (90, 70), (230, 170), (30, 30, 60), -1), 2)


@pytest.mark.parametrize(
    ("picture", "fault"),
    [
        (PART, None),
        (PART // 3, None),
        (noisy(flat(4), 3), "black"),
        (noisy(flat(253), 2), "white"),
        (flat(128), "blank"),
        (flat(128, 1, 1), "blank"),
        (noisy(flat(128), 40), "only noise"),
        (noisy(flat(128, 40, 40), 40), "only noise"),
        (cv2.GaussianBlur(PART, (0, 0), 6), "blurred"),
        (noisy(cv2.GaussianBlur(PART, (0, 0), 10), 3), "blurred"),
        (cv2.blur(PART, (41, 1)), "blurred"),
    ],
)
def test_faults(picture, fault):
    assert QualityLimits().fault(Quality.of(picture)) == fault


def test_a_plain_belt_is_allowed_once_learnt_but_loud_noise_is_not():
    new, *learnt = (Quality.of(noisy(flat(150), 3, seed)) for seed in range(9))
    limits = QualityLimits.allowing(learnt)
    assert QualityLimits().fault(new)
    assert not limits.fault(new)
    assert limits.fault(Quality.of(noisy(flat(150), 20))) == "only noise"


def test_one_blurred_example_does_not_loosen_the_limits():
    blurred = Quality.of(cv2.GaussianBlur(PART, (0, 0), 6))
    assert QualityLimits.allowing([Quality.of(PART)] * 15 + [blurred]).fault(blurred)


def test_resizing_averages_what_it_cannot_keep():
    assert resize(noisy(flat(128, 608, 808), 40), 128, 96).std() < 8
