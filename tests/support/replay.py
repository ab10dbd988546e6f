"""An exact audit of whole releases, on inputs that differ by one unit.

The second release is given the noisy answers of the first. It must then ask the same questions and publish the same,
and the true answers must differ by no more than the noise hides: the sum of |difference| ÷ scale is the privacy loss.
"""

import numpy as np
import pandas as pd

from transit_privacy.core.privacy import capping, crowds, meter, riders


class Replay:
    def __init__(self, monkeypatch):
        self.answers, self.asked, self.loss, self.replaying = [], 0, 0.0, False
        add_noise, passing_cells = meter.add_noise, riders.passing_cells

        def noisy(true, sensitivity, epsilon, *rest):
            answer = add_noise(true, sensitivity, epsilon, *rest)
            return self._answer(pd.Series(true.ravel()), sensitivity / epsilon, answer)

        def passing(cells, counts, domain, scale, *rest):
            return self._answer(pd.Series(counts, cells), scale, passing_cells(cells, counts, domain, scale, *rest))

        def highest(cells, scores, domain, scale, *rest):
            """Only the best cell is told, so the loss is the range of the changes."""
            answer = passing_cells(cells, scores, domain, scale, *rest)
            return self._answer(pd.Series(scores, cells), scale, answer, lambda gaps: np.ptp([0, *gaps]))

        def ceiling(sizes, candidates, epsilon, noise):
            self.loss += float(epsilon) * self.replaying
            return 40

        for module in (meter, riders):
            monkeypatch.setattr(module, "add_noise", noisy)
        monkeypatch.setattr(riders, "passing_cells", passing)
        monkeypatch.setattr(crowds, "passing_cells", highest)
        monkeypatch.setattr(capping, "private_ceiling", ceiling)

    def _answer(self, true, scale, answer, norm=lambda gaps: gaps.abs().sum()):
        if not self.replaying:
            self.answers.append((true, scale, answer))
            return answer
        earlier, earlier_scale, answer = self.answers[self.asked]
        assert scale == earlier_scale
        self.asked += 1
        self.loss += norm(true.sub(earlier, fill_value=0)) / float(scale)
        return answer


def exact_loss(monkeypatch, release, one, other):
    """The loss between two inputs of `release`, and the first one's result."""
    replay, results = Replay(monkeypatch), []
    for records in (one, other):
        results.append(release(records))
        replay.replaying = True
    assert replay.asked == len(replay.answers)
    assert results[0].statement.to_json() == results[1].statement.to_json()
    assert results[0].figures == results[1].figures
    assert str(results[0].statement.sections) == str(results[1].statement.sections)
    for name, layer in results[0].layers.items():
        assert np.array_equal(layer.geometry, results[1].layers[name].geometry)
        pd.testing.assert_frame_equal(layer.table, results[1].layers[name].table)
    return replay.loss, results[0]
