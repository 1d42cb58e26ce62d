"""A fitted rule list: how it predicts, prints and is stored."""
