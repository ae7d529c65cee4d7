"""After Kakade, Kalai, Kanade, Shamir 2011 (GLM-tron), online and without noise, for a ReLU in the plane.

Labels are y = relu(v.x) with |x| <= 1. From w = 0, update w <- w + (y - relu(w.x)) x. However long the
stream, the squared errors of the predictions sum to at most |v|^2.
"""

import exactnets as en
from exactnets import relu

v1, v2 = en.variables("v1 v2")
stream = en.sequence("stream", of=2)


def step(w1, w2, loss, x):
    error = relu(v1 * x[0] + v2 * x[1]) - relu(w1 * x[0] + w2 * x[1])
    return w1 + error * x[0], w2 + error * x[1], loss + error**2


_, _, total_loss = en.recurrence((0, 0, 0), step).over(stream)

claim = total_loss <= v1**2 + v2**2
on = [en.every(stream, lambda x: x[0] ** 2 + x[1] ** 2 <= 1)]
expected = "proved"
