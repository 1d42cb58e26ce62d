"""Physical units: reading them, keeping formulas consistent, and searching with fewer inputs."""
