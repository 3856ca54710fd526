"""BERSON (Cui, Li and Zhang 2020): the host, an importer of its checkpoints, and parts for its authors' code.

Importing this package does not import torch.
"""
