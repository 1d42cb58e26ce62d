"""Recover an object's position and angles from where six of its points fall in a noisy image."""

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial.transform import Rotation

from evosearch import powell

# A wedge. Lengths are in metres, angles in radians, and the image is in pixels.
MODEL = np.array([[0, 0, 0], [2, 0, 0], [2, 1, 0], [0, 1, 0], [0, 0, 1.2], [0, 1, 1.2]])
EDGES = [(0, 1), (1, 2), (2, 3), (3, 0), (0, 4), (3, 5), (4, 5), (1, 4), (2, 5)]
FOCAL_LENGTH = 800
BOUNDS = [(-3, 3), (-3, 3), (3, 15), *[(-7, 7)] * 3]  # Two turns, so that no angle meets a wall.


def project(pose):
    """Where the model's points fall in the image, for a pose of x, y, z and three angles."""
    points = Rotation.from_euler("xyz", pose[3:]).apply(MODEL) + pose[:3]
    return FOCAL_LENGTH * points[:, :2] / points[:, 2:]


def estimate_pose(image, random_state=0):
    def squared_error(pose):
        return ((project(pose) - image) ** 2).sum()

    # A mirrored pose is a local optimum, so one descent isn't enough.
    result = powell(squared_error, bounds=BOUNDS, restarts=11, random_state=random_state)
    result.best[3:] = Rotation.from_euler("xyz", result.best[3:]).as_euler("xyz")
    return result


def draw(image, pose, path):
    figure = Figure(figsize=(6, 5), layout="constrained")
    axes = figure.add_subplot(aspect="equal", xlabel="pixels", ylabel="pixels")
    lines = axes.plot(*project(pose)[np.array(EDGES)].T, color="tab:blue")
    (points,) = axes.plot(*image.T, "o", color="tab:orange")
    axes.legend([points, lines[0]], ["points in the image", "model in the pose found"])
    figure.savefig(path)


if __name__ == "__main__":
    truth = np.array([-0.6, 0.3, 7.0, -1.1, 0.5, 0.2])
    image = project(truth) + np.random.default_rng(0).normal(scale=1.0, size=(6, 2))
    result = estimate_pose(image)
    print("True pose: ", truth)
    print("Pose found:", result.best.round(2))
    print(f"Error: {np.sqrt(result.value / 6):.2f} pixels a point")
    draw(image, result.best, "pose.png")
