"""Search when actions or states are uncertain, or the world is unknown."""
