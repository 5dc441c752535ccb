"""Dask DataFrames: the same reader and likelihood, run on partitions where they lie.

Rows are shuffled so that each case is whole in one partition. The workers keep the
blocks, and only labels, counts and sums come back.
"""

from sklearn_choice._dask.batches import DistributedBatches
from sklearn_choice._dask.partitions import predict_by_case
from sklearn_choice._dask.read import read_scored, read_training

__all__ = ["DistributedBatches", "predict_by_case", "read_scored", "read_training"]
